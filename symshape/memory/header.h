/* A memory plan, written by symshape. It is C99, and also compiles as C++.
 *
 * 1. Allocate ${P}_ARENA_BYTES, aligned to ${P}_ALIGNMENT.
 * 2. Fill in each field of ${p}_sizes that an input gives, and refuse the run unless ${p}_admits() returns 1.
 * 3. Run the nodes in the model's order. A tensor lies at ${p}_blocks[${P}_TENSOR_<name>].offset.
 * 4. At each node that has a guard, fill in the fields that it reads, and stop the run unless the guard returns 1.
 *
 * Inputs, weights and the kernels' own scratch space are not in the arena.
 */
#ifndef ${P}_PLAN_H
#define ${P}_PLAN_H

#include <stddef.h>
#include <stdint.h>

#define ${P}_ARENA_BYTES $arena
#define ${P}_ALIGNMENT $alignment
#define ${P}_BLOCKS $block_count
#define ${P}_TENSORS $tensor_count

#if ${P}_ARENA_BYTES > SIZE_MAX
#error "the arena is larger than this target can address"
#endif

typedef struct {
$fields
} ${p}_sizes;

/* Each tensor's index into ${p}_blocks. A view has the index of what it views. */
enum {
$indices
    ${P}_NO_BLOCK = -1
};

/* The same by name. A last entry with no name ends the list. */
static const struct {
    const char *name;
    int32_t block;
} ${p}_tensors[${P}_TENSORS + 1] = {
$names
    {NULL, -1}
};

/* The static plan. Offsets count from the start of the arena; the other fields are for ${p}_offsets_at. */
static const struct {
    int64_t offset, bytes;
    int32_t formula, workspace, first_below;
} ${p}_blocks[${P}_BLOCKS + 1] = {
$blocks
};

static const int32_t ${p}_below[] = {
$below
};

/* Python's integer arithmetic. Two values are set aside for results that are no number, and they are passed on. */
#define ${P}_OVERFLOW INT64_MIN
#define ${P}_UNDEFINED (INT64_MIN + 1)

static inline int64_t ${p}_given(int64_t a) { return a <= ${P}_UNDEFINED ? ${P}_OVERFLOW : a; }

static inline int64_t ${p}_min(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t ${p}_max(int64_t a, int64_t b) {
    if (${p}_min(a, b) <= ${P}_UNDEFINED) return ${p}_min(a, b);
    return a < b ? b : a;
}

static inline int64_t ${p}_add(int64_t a, int64_t b) {
    if (${p}_min(a, b) <= ${P}_UNDEFINED) return ${p}_min(a, b);
    if (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) return ${P}_OVERFLOW;
    return ${p}_given(a + b);
}

static inline int64_t ${p}_mul(int64_t a, int64_t b) {
    if (${p}_min(a, b) <= ${P}_UNDEFINED) return ${p}_min(a, b);
    if (b != 0 && (a < 0 ? -a : a) > INT64_MAX / (b < 0 ? -b : b)) return ${P}_OVERFLOW;
    return ${p}_given(a * b);
}

/* Rounds down, where C's own division rounds towards zero. */
static inline int64_t ${p}_div(int64_t a, int64_t b) {
    if (${p}_min(a, b) <= ${P}_UNDEFINED) return ${p}_min(a, b);
    if (b == 0) return ${P}_UNDEFINED;
    return ${p}_given(a / b - (a % b != 0 && (a < 0) != (b < 0)));
}

/* A condition is 1 or 0, or -1 if it overflowed. A comparison that divides by zero is false. */
static inline int64_t ${p}_within(int64_t a, int64_t low, int64_t high) {
    return a == ${P}_OVERFLOW ? -1 : a != ${P}_UNDEFINED && low <= a && a <= high;
}

static inline int64_t ${p}_all(int64_t a, int64_t b) { return a == 0 || b == 0 ? 0 : ${p}_min(a, b); }

static inline int64_t ${p}_any(int64_t a, int64_t b) { return a == 1 || b == 1 ? 1 : ${p}_min(a, b); }

static inline int64_t ${p}_select(int64_t condition, int64_t a, int64_t b) {
    return condition < 0 ? ${P}_OVERFLOW : condition ? a : b;
}

static inline int64_t ${p}_end(int64_t offset, int64_t bytes) {
    return offset + (bytes + ${P}_ALIGNMENT - 1) / ${P}_ALIGNMENT * ${P}_ALIGNMENT;
}

static inline int ${p}_refuse(const char **why, const char *condition) {
    if (why) *why = condition;
    return 0;
}

/* Each check returns 1 if the run may go on. If not, and `why` is not NULL, it is set to the broken condition.
 * A guard is for as soon as its node knows the sizes that it reads, and before anything of such a size is written. */
$checks

/* The plan for the given input sizes. Each array has room for ${P}_BLOCKS entries.
 * Returns the bytes used, which are never above ${P}_ARENA_BYTES; or -1 if the sizes are refused. */
static inline int64_t ${p}_offsets_at(const ${p}_sizes *sizes, int64_t *offsets, int64_t *bytes) {
$formulas
    int64_t arena = 0;
    if (!${p}_admits(sizes, NULL)) return -1;
    for (int32_t i = 0; i < ${P}_BLOCKS; i++) {
        const int64_t need = needs[${p}_blocks[i].formula], most = ${p}_blocks[i].bytes;
        if (need == ${P}_OVERFLOW) return -1;
        bytes[i] = need == ${P}_UNDEFINED ? most : ${p}_min(${p}_max(need, 0), most);
    }
    /* A block comes after those below it, and a workspace after those within it. */
    for (int32_t i = 0; i < ${P}_BLOCKS; i++) {
        int64_t *room = ${p}_blocks[i].workspace < 0 ? &arena : &bytes[${p}_blocks[i].workspace];
        offsets[i] = 0;
        for (int32_t k = ${p}_blocks[i].first_below; k < ${p}_blocks[i + 1].first_below; k++) {
            offsets[i] = ${p}_max(offsets[i], ${p}_end(offsets[${p}_below[k]], bytes[${p}_below[k]]));
        }
        *room = ${p}_max(*room, ${p}_end(offsets[i], bytes[i]));
    }
    for (int32_t i = ${P}_BLOCKS - 1; i >= 0; i--) {
        if (${p}_blocks[i].workspace >= 0) offsets[i] += offsets[${p}_blocks[i].workspace];
    }
    return arena;
}

#endif
