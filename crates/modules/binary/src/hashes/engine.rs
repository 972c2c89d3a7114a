//! One interface to the state of any hash function.

use digest::{Digest, ExtendableOutput};

pub trait Engine: Send {
    fn absorb(&mut self, data: &[u8]);

    /// Fill `out` with the digest of the data so far.
    fn digest_into(&self, out: &mut [u8]);

    fn duplicate(&self) -> Box<dyn Engine>;
}

/// A function whose digest has one length.
#[derive(Clone, Default)]
pub struct Fixed<D>(D);

/// A function whose digest has any length.
#[derive(Clone, Default)]
pub struct Extendable<D>(D);

impl<D: Digest + Clone + Send + 'static> Engine for Fixed<D> {
    fn absorb(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn digest_into(&self, out: &mut [u8]) {
        out.copy_from_slice(&self.0.clone().finalize());
    }

    fn duplicate(&self) -> Box<dyn Engine> {
        Box::new(self.clone())
    }
}

impl<D: ExtendableOutput + Clone + Send + 'static> Engine for Extendable<D> {
    fn absorb(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn digest_into(&self, out: &mut [u8]) {
        self.0.clone().finalize_xof_into(out);
    }

    fn duplicate(&self) -> Box<dyn Engine> {
        Box::new(self.clone())
    }
}
