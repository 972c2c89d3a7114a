//! Sums, products and lengths, with the rounding errors carried along.

use krait_numeric::float;
use krait_object::prelude::*;
use smallvec::SmallVec;

/// The rounded sum, and exactly what rounding lost.
#[inline(always)]
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    let sum = large + small;
    (sum, small - (sum - large))
}

/// Shewchuk's expansion: floats in ascending order, with no bits in common, whose sum is exact.
#[derive(Default)]
struct Expansion(SmallVec<[f64; 16]>);

impl Expansion {
    /// False on overflow.
    #[inline]
    fn add(&mut self, mut value: f64) -> bool {
        self.0.retain(|part| {
            (value, *part) = exact_sum(value, *part);
            *part != 0.0
        });
        self.0.extend((value != 0.0).then_some(value));
        value.is_finite()
    }

    fn rounded(mut self) -> f64 {
        let mut sum = self.0.pop().unwrap_or(0.0);
        while let Some(part) = self.0.pop() {
            let lost;
            (sum, lost) = exact_sum(sum, part);
            if lost != 0.0 {
                // What looked like a tie is none if the smaller parts lean the same way.
                let leans = self.0.last().is_some_and(|next| (*next < 0.0) == (lost < 0.0));
                let further = sum + 2.0 * lost;
                return if leans && further - sum == 2.0 * lost { further } else { sum };
            }
        }
        sum
    }
}

/// A sum of products in about three times a float's precision.
#[derive(Default, Clone, Copy)]
struct ProductSum([f64; 3]);

impl ProductSum {
    #[inline(always)]
    fn plus(self, a: f64, b: f64) -> ProductSum {
        let ([high, middle, low], product) = (self.0, a * b);
        let (high, carried) = exact_sum(high, product);
        let (middle, first_loss) = exact_sum(middle, a.mul_add(b, -product));
        let (middle, second_loss) = exact_sum(middle, carried);
        ProductSum([high, middle, low + first_loss + second_loss])
    }

    fn rounded(self) -> f64 {
        let (sum, lost) = exact_sum(self.0[0], self.0[1]);
        self.0[2] + lost + sum
    }
}

/// The Euclidean length, without overflow or underflow on the way.
fn length(coordinates: &[f64]) -> f64 {
    let largest = coordinates.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    if largest.is_finite() && coordinates.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    } else if largest.is_infinite() || largest == 0.0 {
        return largest;
    }
    let scale =
        if (1e-100..1e100).contains(&largest) { 1.0 } else { 2f64.powi(-float::frexp(largest).1.clamp(-1000, 1000)) };
    let squares = coordinates.iter().map(|x| x * scale).fold(ProductSum::default(), |sum, x| sum.plus(x, x));
    let root = squares.rounded().sqrt();
    // One step of Newton's method, on the exact residue.
    (root + squares.plus(-root, root).rounded() / (2.0 * root)) / scale
}

/// Two factors as floats, if one is a float and the other a float or an integer.
fn float_factors(a: &Object, b: &Object) -> Option<(f64, f64)> {
    let value = |x: &Object| match x.downcast::<Int>() {
        Some(int) if int.is_exactly::<Int>() || int.is_exactly::<Bool>() => int.view().to_f64().ok(),
        _ => x.downcast_exact().map(Float::value),
    };
    (a.is_exactly::<Float>() || b.is_exactly::<Float>()).then(|| value(a).zip(value(b)))?
}

#[pyfunctions]
impl Sums {
    /// Give the sum of the values, rounded only once.
    fn fsum(seq: &Object) -> PyResult<f64> {
        let (mut finite, mut infinite, mut nan) = (Expansion::default(), 0.0, None);
        seq.for_each_item(|item| {
            match item.to_f64()? {
                x if x.is_nan() => nan = Some(x),
                x if x.is_infinite() => infinite += x,
                x if !finite.add(x) => raise!(OverflowError, "intermediate overflow in fsum"),
                _ => return Ok(()),
            }
            finite.0.clear();
            Ok(())
        })?;
        if infinite.is_nan() {
            raise!(ValueError, "-inf + inf in fsum");
        }
        Ok(nan.unwrap_or(if infinite == 0.0 { finite.rounded() } else { infinite }))
    }

    /// Give the product of `start` and the items.
    #[sig(iterable, /, *, start=_)]
    fn prod(iterable: &Object, start: Option<Obj>) -> PyResult<Obj> {
        let start = start.unwrap_or_else(|| 1.into_py());
        iterable.iterate()?.try_fold(start, |product, item| product.binary(BinaryOp::Mul, &*item?))
    }

    /// Give the sum of the products of the items of two iterables of the same length.
    fn sumprod(p: &Object, q: &Object) -> PyResult<Obj> {
        let (p, q) = (p.iterator()?, q.iterator()?);
        let (mut total, mut floats) = (0.into_py(), None::<ProductSum>);
        loop {
            let pair = match (p.next_item()?, q.next_item()?) {
                (Some(_), None) | (None, Some(_)) => raise!(ValueError, "Inputs are not the same length"),
                (a, b) => a.zip(b),
            };
            let factors = pair.as_ref().and_then(|(a, b)| float_factors(a, b));
            let extended = factors.map(|(a, b)| floats.unwrap_or_default().plus(a, b));
            if extended.is_some_and(|sum| sum.0[0].is_finite()) {
                floats = extended;
                continue;
            }
            if let Some(sum) = floats.take() {
                total = total.binary(BinaryOp::Add, &Float::new(sum.rounded()))?;
            }
            let Some((a, b)) = pair else { return Ok(total) };
            total = total.binary(BinaryOp::Add, &*a.binary(BinaryOp::Mul, &b)?)?;
        }
    }

    /// Give the distance from the origin to a point.
    #[sig(*coordinates)]
    fn hypot(coordinates: &[&Object]) -> PyResult<f64> {
        Ok(length(&coordinates.iter().map(|x| x.to_f64()).collect::<PyResult<SmallVec<[f64; 8]>>>()?))
    }

    /// Give the distance between two points.
    fn dist(p: &Object, q: &Object) -> PyResult<f64> {
        let (p, q) = (p.to_tuple()?, q.to_tuple()?);
        if p.len() != q.len() {
            raise!(ValueError, "both points must have the same number of dimensions");
        }
        let differences = p.iter().zip(q.iter()).map(|(p, q)| Ok(p.to_f64()? - q.to_f64()?));
        Ok(length(&differences.collect::<PyResult<SmallVec<[f64; 8]>>>()?))
    }
}
