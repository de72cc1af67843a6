//! What a back end provides.

/// Operations on 16 floats, or on 32 small integers, however many registers that takes.
pub(super) trait Simd: Copy {
    type Floats: Copy;
    /// 32 integers of 16 bits.
    type Shorts: Copy;
    /// Running sums of 32 bits, each of which takes at most a 16th of the products.
    type Sums: Copy;

    fn load_f32(self, bytes: &[u8; 64]) -> Self::Floats;
    fn load_f16(self, bytes: &[u8; 32]) -> Self::Floats;
    fn load_bf16(self, bytes: &[u8; 32]) -> Self::Floats;
    /// Joins the high and low halves of 32-bit floats.
    fn load_halves(self, high: &[u8; 32], low: &[u8; 32]) -> Self::Floats;
    fn subtract(self, left: Self::Floats, right: Self::Floats) -> Self::Floats;
    fn add(self, left: Self::Floats, right: Self::Floats) -> Self::Floats;
    fn add_product(
        self,
        sum: Self::Floats,
        left: Self::Floats,
        right: Self::Floats,
    ) -> Self::Floats;
    fn total(self, floats: Self::Floats) -> f32;

    fn load_i8(self, bytes: &[u8; 32]) -> Self::Shorts;
    fn load_u8(self, bytes: &[u8; 32]) -> Self::Shorts;
    fn subtract_shorts(self, left: Self::Shorts, right: Self::Shorts) -> Self::Shorts;
    fn no_sums(self) -> Self::Sums;
    fn add_products(self, sums: Self::Sums, left: Self::Shorts, right: Self::Shorts) -> Self::Sums;
    fn sums(self, sums: Self::Sums) -> [i32; 16];
}
