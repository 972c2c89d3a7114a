//! `_random`: the Mersenne Twister, MT19937, seeded as in Python so that sequences agree.

use krait_numeric::ByteOrder;
use krait_object::prelude::*;
use krait_object::runtime::error;

pub const MODULE: NativeModule =
    NativeModule { name: "_random", doc: "The generator under random.", init: |module| module.add_class::<Random>() };

const WORDS: usize = 624;
const MIDDLE: usize = 397;

struct Twister {
    words: [u32; WORDS],
    index: usize,
}

impl Twister {
    fn from_key(key: &[u32]) -> Twister {
        let mut words = [19_650_218u32; WORDS];
        let scramble = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        for index in 1..WORDS {
            words[index] = scramble(words[index - 1], 1_812_433_253).wrapping_add(index as u32);
        }
        let mut index = 1;
        let mut stir = |factor: u32, addend: &dyn Fn(u32) -> u32| {
            words[index] = (words[index] ^ scramble(words[index - 1], factor)).wrapping_add(addend(index as u32));
            index += 1;
            if index == WORDS {
                (words[0], index) = (words[WORDS - 1], 1);
            }
        };
        for (place, word) in key.iter().enumerate().cycle().take(WORDS.max(key.len())) {
            stir(1_664_525, &|_| word.wrapping_add(place as u32));
        }
        (1..WORDS).for_each(|_| stir(1_566_083_941, &u32::wrapping_neg));
        words[0] = 0x8000_0000;
        Twister { words, index: WORDS }
    }

    #[inline(never)]
    fn refill(&mut self) {
        let twist = |high: u32, low: u32, middle: u32| {
            middle ^ ((high & 0x8000_0000 | low & 0x7fff_ffff) >> 1) ^ ((low & 1).wrapping_neg() & 0x9908_b0df)
        };
        // Separate loops have no wrapping index, which lets them vectorise.
        let words = &mut self.words;
        for index in 0..WORDS - MIDDLE {
            words[index] = twist(words[index], words[index + 1], words[index + MIDDLE]);
        }
        for index in WORDS - MIDDLE..WORDS - 1 {
            words[index] = twist(words[index], words[index + 1], words[index + MIDDLE - WORDS]);
        }
        words[WORDS - 1] = twist(words[WORDS - 1], words[0], words[MIDDLE - 1]);
        self.index = 0;
    }

    #[inline]
    fn next(&mut self) -> u32 {
        if self.index >= WORDS {
            self.refill();
        }
        let mut word = self.words[self.index];
        self.index += 1;
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }
}

/// A generator of pseudo-random numbers.
#[pyclass(name = "_random.Random", doc, subclassable)]
struct Random {
    twister: Guarded<Box<Twister>>,
}

#[pymethods]
impl Random {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Random>> {
        RandomFields { twister: Guarded::new(Box::new(Twister { words: [0; WORDS], index: 0 })) }.alloc_as(class)
    }

    fn __init__(&self, seed: Option<&Object>) -> PyResult<()> {
        self.seed(seed)
    }

    /// Start again from an integer, from the hash of anything else, or with None from the system's entropy.
    #[sig(n = None, /)]
    fn seed(&self, seed: Option<&Object>) -> PyResult<()> {
        let mut bytes = Vec::new();
        if let Some(seed) = seed {
            let integer =
                seed.downcast().map(Int::to_ref).map_or_else(|| seed.hash().map(|hash| Int::new(hash as usize)), Ok)?;
            let magnitude = integer.view().abs();
            bytes.resize((magnitude.bit_length() as usize).div_ceil(32).max(1) * 4, 0);
            magnitude.to_bytes_wrapping(&mut bytes, ByteOrder::Little);
        } else {
            bytes.resize(WORDS * 4, 0);
            getrandom::fill(&mut bytes).map_err(|failure| error!(OSError, "cannot get entropy: {failure}"))?;
        }
        let key: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        **self.twister.write()? = Twister::from_key(&key);
        Ok(())
    }

    /// Give a number in [0, 1).
    fn random(&self) -> PyResult<f64> {
        let mut twister = self.twister.write()?;
        let (high, low) = (u64::from(twister.next() >> 5), u64::from(twister.next() >> 6));
        Ok((high << 26 | low) as f64 / (1u64 << 53) as f64)
    }

    /// Give an integer of k random bits.
    fn getrandbits(&self, k: &Object) -> PyResult<Ref<Int>> {
        let count = match crate::scalar::wide_index(k)? {
            ..0 => raise!(ValueError, "Cannot convert negative int"),
            0 => return Ok(Int::new(0)),
            count @ 1..=32 => return Ok(Int::new(self.twister.write()?.next() >> (32 - count))),
            count => {
                usize::try_from(count).map_err(|_| error!(OverflowError, "Python int too large for C uint64_t"))?
            }
        };
        let (mut twister, mut bytes) = (self.twister.write()?, Vec::new());
        error::reserve(&mut bytes, count.div_ceil(32) * 4)?;
        for done in (0..count).step_by(32) {
            bytes.extend((twister.next() >> 32usize.saturating_sub(count - done)).to_le_bytes());
        }
        Int::from_big(krait_numeric::Int::from_bytes(&bytes, ByteOrder::Little, false))
    }

    /// Give the state, for setstate.
    fn getstate(&self) -> PyResult<Ref<Tuple>> {
        let twister = self.twister.read()?;
        Tuple::build(WORDS + 1, |index| {
            Ok(twister.words.get(index).map_or(twister.index as u32, |&word| word).into_py())
        })
    }

    /// Restore a state that getstate gave.
    fn setstate(&self, state: &Object) -> PyResult<()> {
        let Some(state) = state.downcast::<Tuple>() else { raise!(TypeError, "state vector must be a tuple") };
        let Some((index, given)) = state.as_slice().split_last().filter(|(_, given)| given.len() == WORDS) else {
            raise!(ValueError, "state vector is the wrong size");
        };
        let mut words = [0; WORDS];
        for (word, value) in words.iter_mut().zip(given) {
            *word = value.extract::<u64>()? as u32;
        }
        let index @ 0..=WORDS = index.extract::<isize>()? as usize else { raise!(ValueError, "invalid state") };
        **self.twister.write()? = Twister { words, index };
        Ok(())
    }
}
