/* A memory plan, written by symshape. It is C99, and also compiles as C++.
 *
 * 1. Allocate ${P}_ARENA_BYTES, aligned to ${P}_ALIGNMENT.
 * 2. Fill in each field of ${p}_sizes that an input gives, and refuse the run unless ${p}_admits() returns 1.
 * 3. Run the nodes in the order of ${p}_nodes. A tensor lies at ${p}_blocks[${P}_TENSOR_<name>].offset.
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

/* The static plan. Offsets count from the start of the arena. `value` is the first that is written to the block, and
 * gives its dtype and dims; it is -1 for a workspace. The other fields are for ${p}_offsets_at. */
static const struct {
    int64_t offset, bytes;
    int32_t formula, workspace, first_below, value;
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

/* The model. In these tables a row refers to another by its index, or by -1 to none. */
enum {
    ${P}_VALUES = $value_count,
    ${P}_NODES = $node_count,
    ${P}_GRAPHS = $graph_count,
    ${P}_MOST_RANK = $most_rank
};

enum {
    ${P}_KIND_ARENA,    /* It lies at the offset of its block. */
    ${P}_KIND_VIEW,     /* It is the bytes of `view_of`, so its node has nothing to write. */
    ${P}_KIND_INPUT,    /* The caller gives it. */
    ${P}_KIND_CONSTANT, /* It is stored in the model, or a node computes it from such values, outside the arena. */
    ${P}_KIND_UNPLANNED /* It has no fixed size, and lies outside the arena. */
};

/* Every value. `rank` is -1 unless it is a tensor with one rank. Its dims start at ${p}_dims[first_dim]. */
static const struct {
    const char *name, *dtype;
    int32_t kind, bits, rank, first_dim, block, view_of;
} ${p}_values[${P}_VALUES + 1] = {
$values
    {NULL, NULL, 0, 0, -1, 0, -1, -1}
};

/* The most that each dim can be; -1 if it has no bound. The dims of a value may not all reach theirs together. */
static const struct {
    int64_t most;
    int32_t formula;
} ${p}_dims[] = {
$dims
    {-1, -1}
};

/* The main graph, then each body. Its inputs and then its outputs start at ${p}_operands[first_operand]. */
static const struct {
    const char *path;
    int32_t first_node, nodes, first_operand, inputs, outputs;
} ${p}_graphs[${P}_GRAPHS] = {
$graphs
};

/* The nodes of each graph, in the order to run them. A node with bodies runs them in its `workspace` block. */
static const struct {
    const char *name, *domain, *op;
    int32_t first_operand, inputs, outputs, workspace, first_body, bodies;
    int (*guard)(const ${p}_sizes *, const char **);
    int (*iteration_guard)(const ${p}_sizes *, const char **);
} ${p}_nodes[${P}_NODES + 1] = {
$nodes
    {NULL, NULL, NULL, 0, 0, 0, -1, -1, 0, NULL, NULL}
};

static const int32_t ${p}_operands[] = {
$operands
};

static inline int64_t ${p}_dim_formula(const ${p}_sizes *sizes, int32_t formula) {
    (void)sizes;
    switch (formula) {
$dim_cases
    default: return -1;
    }
}

/* Fills in a value's dims at the given sizes, and returns its rank. `dims` has room for ${P}_MOST_RANK entries.
 * A dim that data decides reads its field of `sizes`. One that no formula gives is -1. */
static inline int32_t ${p}_dims_at(const ${p}_sizes *sizes, int32_t value, int64_t *dims) {
    for (int32_t axis = 0; axis < ${p}_values[value].rank; axis++) {
        const int64_t size = ${p}_dim_formula(sizes, ${p}_dims[${p}_values[value].first_dim + axis].formula);
        dims[axis] = size < 0 ? -1 : size;
    }
    return ${p}_values[value].rank;
}

#endif
