//! "Did you mean": the candidate nearest to a misspelt name.

const MOVE_COST: usize = 2;
const CASE_COST: usize = 1;
const LONGEST: usize = 40;
const MOST_CANDIDATES: usize = 750;

/// The edit distance, in which a change of case costs half an edit; `None` for names too long to compare.
fn distance(left: &[u8], right: &[u8]) -> Option<usize> {
    let prefix = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    let (left, right) = (&left[prefix..], &right[prefix..]);
    let suffix = left.iter().rev().zip(right.iter().rev()).take_while(|(a, b)| a == b).count();
    let (left, right) = (&left[..left.len() - suffix], &right[..right.len() - suffix]);
    if left.len().min(right.len()) > 0 && left.len().max(right.len()) > LONGEST {
        return None;
    }
    let mut row: Vec<usize> = (0..=right.len()).map(|index| index * MOVE_COST).collect();
    for a in left {
        let mut diagonal = row[0];
        row[0] += MOVE_COST;
        for (index, b) in right.iter().enumerate() {
            let substitution = match a.eq_ignore_ascii_case(b) {
                true if a == b => 0,
                true => CASE_COST,
                false => MOVE_COST,
            };
            let cost = (diagonal + substitution).min(row[index].min(row[index + 1]) + MOVE_COST);
            diagonal = std::mem::replace(&mut row[index + 1], cost);
        }
    }
    row.last().copied()
}

/// The first of the nearest candidates, if no more than about a third of it differs.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    if candidates.clone().count() >= MOST_CANDIDATES {
        return None;
    }
    let scored = candidates.filter(|&candidate| candidate != name).filter_map(|candidate| {
        let cost = distance(name.as_bytes(), candidate.as_bytes())?;
        (cost <= (name.len() + candidate.len() + 3) * MOVE_COST / 6).then_some((cost, candidate))
    });
    scored.min_by_key(|(cost, _)| *cost).map(|(_, candidate)| candidate)
}

/// The sentence that ends a complaint about `name`, or nothing.
pub fn did_you_mean<'a>(name: &str, candidates: impl Iterator<Item = &'a str> + Clone) -> String {
    nearest(name, candidates).map_or(String::new(), |candidate| format!(". Did you mean '{candidate}'?"))
}
