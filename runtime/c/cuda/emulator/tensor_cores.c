/* `mma.sync`, with the rows and columns of each lane's elements as the PTX manual gives them under "Matrix Fragments
   for mma.m16n8k16 with floating point type" and "Matrix Fragments for mma.m16n8k8". The manual leaves the order and
   the rounding of the sum open; here it is rounded once. */
#include <math.h>
#include <string.h>

#include "emulator.h"

static float float_of(uint32_t bits) {
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Element `i` of a fragment. Where a register holds two, the first is its low half. */
static float fragment_element(msc_mma_format format, const uint32_t *registers, int i) {
    if (format == MSC_MMA_TF32) return float_of(registers[i] & ~0x1FFFu);
    uint32_t half = registers[i / 2] >> 16 * (i % 2) & 0xFFFF;
    if (format == MSC_MMA_BF16) return float_of(half << 16);
    uint32_t exponent = half >> 10 & 0x1F, fraction = half & 0x3FF;
    float size = exponent == 0x1F ? (fraction ? NAN : INFINITY)
                 : exponent       ? float_of((exponent - 15 + 127) << 23 | fraction << 13)
                                  : fraction * 0x1p-24f;
    return half >> 15 ? -size : size;
}

void emu_mma(msc_mma_format format, msc_fragments *const lanes[EMU_WARP]) {
    float a[16][16], b[16][8];
    int depth = format == MSC_MMA_TF32 ? 8 : 16;
    for (int lane = 0; lane < EMU_WARP; lane++) {
        int group = lane >> 2, member = lane % 4;
        for (int i = 0; i < depth / 2; i++) {
            bool is_upper = format == MSC_MMA_TF32 ? i % 2 == 0 : i < 2 || (4 <= i && i < 6);
            int column = format == MSC_MMA_TF32 ? member + (i < 2 ? 0 : 4) : member * 2 + (i & 1) + (i < 4 ? 0 : 8);
            a[is_upper ? group : group + 8][column] = fragment_element(format, lanes[lane]->a, i);
        }
        for (int i = 0; i < depth / 4; i++) {
            int row = format == MSC_MMA_TF32 ? member + 4 * i : member * 2 + (i & 1) + (i < 2 ? 0 : 8);
            b[row][group] = fragment_element(format, lanes[lane]->b, i);
        }
    }
    for (int lane = 0; lane < EMU_WARP; lane++) {
        for (int i = 0; i < 4; i++) {
            int row = (lane >> 2) + (i < 2 ? 0 : 8), column = lane % 4 * 2 + (i & 1);
            double sum = lanes[lane]->c[i];
            for (int k = 0; k < depth; k++) sum += (double)a[row][k] * b[k][column];
            lanes[lane]->c[i] = sum;
        }
    }
}
