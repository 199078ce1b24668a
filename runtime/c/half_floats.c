/* The f16 conversions that LLVM calls where x86 has no instruction for them.

   The linker could supply them, but only along with its own memset, memcpy and fmod, which would then replace the C
   library's much faster ones throughout the model. */
#if defined(__x86_64__) && defined(__FLT16_MANT_DIG__)
#include <stdint.h>

typedef union half_bits {
    _Float16 value;
    uint16_t bits;
} half_bits;

typedef union double_bits {
    double value;
    uint64_t bits;
} double_bits;

double __extendhfdf2(_Float16 number) {
    uint64_t half = (half_bits){.value = number}.bits, exponent = half >> 10 & 0x1F, fraction = half & 0x3FF;
    double_bits wide = {.value = (double)fraction * 0x1p-24};
    if (exponent) wide.bits = (exponent == 0x1F ? 0x7FF : exponent - 15 + 1023) << 52 | fraction << 42;
    wide.bits |= half >> 15 << 63;
    return wide.value;
}

/* The f16 nearest to the finite `magnitude`, with ties to even. */
static uint64_t rounded_magnitude(uint64_t magnitude) {
    int exponent = (int)(magnitude >> 52) - 1023;
    if (exponent > 15) return 0x7C00;
    if (exponent < -25) return 0;
    uint64_t significand = (magnitude & (((uint64_t)1 << 52) - 1)) | (uint64_t)1 << 52;
    int dropped = exponent < -14 ? 42 + (-14 - exponent) : 42;
    uint64_t kept = (significand + ((uint64_t)1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    /* The leading one, and any carry out of the fraction, add themselves to the exponent. */
    return exponent < -14 ? kept : ((uint64_t)(exponent + 14) << 10) + kept;
}

_Float16 __truncdfhf2(double number) {
    uint64_t bits = (double_bits){.value = number}.bits, magnitude = bits << 1 >> 1;
    uint64_t half = number != number ? 0x7E00 | (magnitude >> 42 & 0x3FF) : rounded_magnitude(magnitude);
    return (half_bits){.bits = (uint16_t)(bits >> 63 << 15 | half)}.value;
}

/* Widening is exact, so these round only once. The volatile keeps LLVM from turning each back into a call of itself. */
float __extendhfsf2(_Float16 number) {
    volatile double wide = __extendhfdf2(number);
    return (float)wide;
}

_Float16 __truncsfhf2(float number) {
    volatile double wide = number;
    return __truncdfhf2(wide);
}
#endif
