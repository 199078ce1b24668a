/* Reads and writes floats as CPython and NumPy do, whatever locale the host has set. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "errors.h"

/* The value `mantissa` times ten to the `exponent`. */
typedef struct decimal {
    int64_t mantissa;
    int exponent;
} decimal;

static msc_block *text_block(msc_context *context, const char *text) {
    msc_block *block = msc_rt_alloc(context, (int64_t)strlen(text), 0);
    if (block) memcpy(block->data, text, (size_t)block->bytes);
    return block;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static decimal rounded_to_digits(double magnitude, int digits) {
    char text[48], *next = text;
    snprintf(text, sizeof text, "%.*e", digits - 1, magnitude);
    decimal rounded = {0, 0};
    for (; *next != 'e'; next++) {
        if (is_digit(*next)) rounded.mantissa = 10 * rounded.mantissa + (*next - '0');
    }
    rounded.exponent = (int)strtol(next + 1, NULL, 10) - (digits - 1);
    return rounded;
}

static bool reads_back_as(decimal candidate, double magnitude, bool single) {
    char text[48];
    snprintf(text, sizeof text, "%" PRId64 "e%d", candidate.mantissa, candidate.exponent);
    return (single ? strtof(text, NULL) : strtod(text, NULL)) == magnitude;
}

/* The fewest digits that read back as `magnitude`, and the nearest to it among those. */
static decimal shortest_decimal(double magnitude, bool single) {
    /* Up to 15 digits (6 for an f32) survive the trip through a normal float, so fewer show up as trailing zeros. */
    bool subnormal = magnitude < (single ? 0x1p-126 : 0x1p-1022);
    for (int digits = subnormal ? 1 : single ? 6 : 15;; digits++) {
        decimal candidate = rounded_to_digits(magnitude, digits);
        /* At a power of two, the floats above are further apart, so the next decimal up may fit although it is not the
           nearest. */
        for (int attempt = 0; attempt < 2; attempt++, candidate.mantissa++) {
            if (!reads_back_as(candidate, magnitude, single)) continue;
            while (candidate.mantissa && candidate.mantissa % 10 == 0) candidate.mantissa /= 10, candidate.exponent++;
            return candidate;
        }
    }
}

static msc_block *shortest_text(msc_context *context, double number, bool single, bool positional) {
    decimal shortest = shortest_decimal(fabs(number), single);
    const char *sign = signbit(number) ? "-" : "", *zeros = "0000000000000000";
    char digits[24], text[64];
    int count = snprintf(digits, sizeof digits, "%" PRId64, shortest.mantissa), point = count + shortest.exponent;
    if (!positional) {
        snprintf(text, sizeof text, "%s%c%s%se%+03d", sign, digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    } else if (point <= 0) {
        snprintf(text, sizeof text, "%s0.%.*s%s", sign, -point, zeros, digits);
    } else if (point >= count) {
        snprintf(text, sizeof text, "%s%s%.*s.0", sign, digits, point - count, zeros);
    } else {
        snprintf(text, sizeof text, "%s%.*s.%s", sign, point, digits, digits + point);
    }
    return text_block(context, text);
}

static msc_block *non_finite_text(msc_context *context, double number) {
    return text_block(context, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
}

static bool lies_in(double number, double low, double high) {
    return number == 0 || (fabs(number) >= low && fabs(number) < high);
}

/* Replaces the locale's decimal point, of however many bytes, by a full stop. Returns the new length. */
static int64_t restore_point(char *text) {
    char *out = text;
    for (const char *next = text; *next; next++) {
        bool kept = is_digit(*next) || strchr("+-e", *next);
        if (kept || out[-1] != '.') *out++ = kept ? *next : '.';
    }
    return out - text;
}

msc_block *msc_rt_format_float(msc_context *context, double number, int64_t code, int64_t precision) {
    if (!isfinite(number)) return non_finite_text(context, number);
    if (code == 'r') return shortest_text(context, number, false, lies_in(number, 1e-4, 1e16));
    if (precision < 0 || precision > INT32_MAX / 2) {
        msc_rt_fail(context, "ValueError", "", "precision too big", NULL);
        return NULL;
    }
    const char *format = code == 'e' ? "%.*e" : code == 'f' ? "%.*f" : "%.*g";
    msc_block *block = msc_rt_alloc(context, precision + 330, 0); /* a double has at most 309 digits before the point */
    if (!block) return NULL;
    snprintf(block->data, (size_t)block->bytes, format, (int)precision, number);
    block->bytes = restore_point(block->data);
    return block;
}

msc_block *msc_rt_format_float32(msc_context *context, float number) {
    if (!isfinite(number)) return non_finite_text(context, number);
    return shortest_text(context, number, true, lies_in(number, 1e-4, 1e6));
}

/* The text is `digits e exponent`, so no locale has a say. strtod needs a NUL after it, and so a copy. */
double msc_rt_parse_float(msc_context *context, msc_block *text) {
    (void)context;
    /* A double's rounding is settled by 768 digits and by whether any later one is not 0. */
    enum { KEPT = 800, FAR = 100000000 };
    const char *next = text->data, *end = next + text->bytes;
    char copy[KEPT + 32] = "0";
    int64_t length = 1, dropped = 0, exponent = 0;
    bool inexact = false;
    while (next < end && *next == '0') next++;
    for (; next < end && is_digit(*next); next++) {
        if (length < KEPT) {
            copy[length++] = *next;
        } else {
            dropped++;
            inexact |= *next != '0';
        }
    }
    bool negative = memchr(next, '-', (size_t)(end - next));
    for (; next < end; next++)
        if (is_digit(*next) && exponent < dropped + FAR) exponent = exponent * 10 + (*next - '0');
    snprintf(copy + length, 32, "%de%" PRId64, inexact, dropped - 1 + (negative ? -exponent : exponent));
    return strtod(copy, NULL);
}
