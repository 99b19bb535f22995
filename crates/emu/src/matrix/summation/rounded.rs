//! The rules that the host's own arithmetic can follow.

use std::marker::PhantomData;

use super::Rule;

/// A fused multiply-add for each product.
#[derive(Clone, Copy, Default)]
pub struct Fused<T>(PhantomData<T>);

macro_rules! fused {
    ($($float:ty)*) => {$(
        impl<const N: usize> Rule<N> for Fused<$float> {
            type Factor = $float;
            type Sum = $float;

            #[inline(always)]
            fn step(self, products: &[[$float; 2]; N], mut sum: $float) -> ($float, bool) {
                for &[a, b] in products {
                    sum = a.mul_add(b, sum);
                }
                (sum, false)
            }
        }
    )*};
}

fused!(f32 f64);

#[derive(Clone, Copy)]
pub struct Integer<const SATURATES: bool>;

impl<const N: usize, const SATURATES: bool> Rule<N> for Integer<SATURATES> {
    type Factor = i32;
    type Sum = i32;

    #[inline(always)]
    fn step(self, products: &[[i32; 2]; N], sum: i32) -> (i32, bool) {
        let mut total = 0;
        for [a, b] in products {
            total += a * b;
        }
        match SATURATES {
            true => (sum.saturating_add(total), false),
            false => (sum.wrapping_add(total), false),
        }
    }
}

/// gfx908: the exact sum, rounded to f32. Nearly always a double holds it.
#[derive(Clone, Copy)]
pub struct Exact;

impl<const N: usize> Rule<N> for Exact {
    type Factor = f64;
    type Sum = f64;

    #[inline(always)]
    fn step(self, products: &[[f64; 2]; N], mut sum: f64) -> (f64, bool) {
        let mut is_inexact = false;
        for [a, b] in products {
            let (product, next) = (a * b, a * b + sum);
            // Taking away the larger term is exact, and so shows any error.
            is_inexact |= (next - sum != product) | (next - product != sum);
            sum = next;
        }
        (f64::from(sum as f32), is_inexact)
    }

    fn rare_step(self, products: &[[f64; 2]; N], sum: f64) -> Option<f64> {
        // Shewchuk's expansion: parts that share no bit, the least first, whose sum is exact.
        let mut parts = products.map(|[a, b]| a * b);
        if !(parts.iter().sum::<f64>() + sum).is_finite() {
            return None;
        }
        let mut greatest = sum;
        for count in 0..N {
            let mut carried = std::mem::replace(&mut parts[count], greatest);
            for part in &mut parts[..=count] {
                (carried, *part) = sum_and_error(carried, *part);
            }
            greatest = carried;
        }
        for &part in parts.iter().rev().filter(|&&part| part != 0.0) {
            let error;
            (greatest, error) = sum_and_error(greatest, part);
            if error != 0.0 {
                return Some(f64::from(round_to_odd(greatest, error) as f32));
            }
        }
        Some(f64::from(greatest as f32))
    }
}

fn sum_and_error(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part_of_b = sum - a;
    (sum, (a - (sum - part_of_b)) + (b - part_of_b))
}

/// Of the two doubles round `value + error`, the odd one, which rounds to the same f32 as that.
fn round_to_odd(value: f64, error: f64) -> f64 {
    match value.to_bits() & 1 {
        1 => value,
        _ if error > 0.0 => value.next_up(),
        _ => value.next_down(),
    }
}

/// A zero of its sign in place of a denormal.
#[inline(always)]
pub fn flush(value: f32) -> f32 {
    match value.abs() < f32::MIN_POSITIVE {
        true => 0.0_f32.copysign(value),
        false => value,
    }
}

/// gfx90a: a tree of f32 operations without denormals.
#[derive(Clone, Copy)]
pub struct Pairwise;

impl<const N: usize> Rule<N> for Pairwise {
    type Factor = f32;
    type Sum = f32;

    #[inline(always)]
    fn step(self, products: &[[f32; 2]; N], sum: f32) -> (f32, bool) {
        let product = |k: usize| flush(products[k][0] * products[k][1]);
        let mut total = flush(product(0) + product(1));
        if N == 4 {
            total = flush(total + flush(product(N - 2) + product(N - 1)));
        }
        let sum = if sum.abs() < f32::MIN_POSITIVE {
            0.0
        } else {
            sum
        };
        (flush(total + sum), false)
    }
}
