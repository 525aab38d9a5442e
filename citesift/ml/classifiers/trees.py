"""The forest's kernel: fully grown Gini trees on sparse, non-negative features.

scikit-learn sorts each sampled column again at each node of each tree. Here the columns are sorted
once, and a node is a weight per row: the row's count in the tree's bootstrap sample, or zero if the
row is in another node. Finding a node's best term is then a cumulative sum over every column, in
the same order for every node. LANE_COUNT trees are therefore grown together, one in each SIMD lane,
and each pass over the columns processes one node of each, in loops that the compiler vectorises.

No tree is stored. The test rows are partitioned together with the training rows, and a node that
holds no test row is not split, which changes no score.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

LANE_COUNT = 256
NO_NODE = -1  # the node index of a row that has reached its leaf, and the top of an empty stack

compile_kernel = njit(cache=True, nogil=True, error_model="numpy")


class SortedColumns(NamedTuple):
    """Each term's non-zero entries in descending order. Those of term t start at `starts[t]`."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray


@compile_kernel
def grow_trees(
    columns: SortedColumns,
    is_candidate: np.ndarray,
    labels: np.ndarray,
    samples: np.ndarray,
    mtry: np.ndarray,
    test_columns: SortedColumns,
    votes: np.ndarray,
    seed: int,
) -> None:
    """Grow a tree for each bootstrap sample and each mtry, adding to `votes[mtry, test row]`.

    A lane keeps its tree's open nodes as a stack. `row_nodes` holds the stack index of each
    training row's node, `test_row_nodes` that of each test row's, and `stack_top` that of the
    current node.
    """
    np.random.seed(seed)
    row_nodes = np.empty((LANE_COUNT, len(labels)), np.int32)
    test_row_nodes = np.empty((LANE_COUNT, votes.shape[1]), np.int32)
    stack_top = np.full(LANE_COUNT, NO_NODE)
    sample_indices, mtry_indices = np.zeros(LANE_COUNT, np.int64), np.zeros(LANE_COUNT, np.int64)
    weights = np.zeros((len(labels), LANE_COUNT), np.uint16)
    totals = np.zeros((2, LANE_COUNT), np.float32)  # each node's exclude count and include count
    terms = np.zeros(LANE_COUNT, np.int32)
    started_count, has_open_nodes = 0, True
    while has_open_nodes:
        has_open_nodes = False
        for lane in range(LANE_COUNT):
            lane_nodes, lane_test_nodes = row_nodes[lane], test_row_nodes[lane]
            is_splittable = terms[lane] >= 0
            if stack_top[lane] != NO_NODE and is_splittable:
                threshold = find_best_threshold(
                    columns, terms[lane], labels, weights[:, lane], totals[:, lane]
                )
                split_node(columns, terms[lane], threshold, lane_nodes, stack_top[lane])
                split_node(test_columns, terms[lane], threshold, lane_test_nodes, stack_top[lane])
                stack_top[lane] += 1
            while stack_top[lane] != NO_NODE or started_count < len(samples) * len(mtry):
                if stack_top[lane] == NO_NODE:
                    sample_indices[lane], mtry_indices[lane] = divmod(started_count, len(mtry))
                    lane_nodes[:], lane_test_nodes[:], stack_top[lane] = 0, 0, 0
                    started_count += 1
                node, counts = stack_top[lane], samples[sample_indices[lane]]
                row_count, include_count, test_row_count = count_node_rows(
                    node, lane_nodes, counts, labels, lane_test_nodes
                )
                if is_splittable and test_row_count and 0 < include_count < row_count:
                    for row in range(len(lane_nodes)):
                        weights[row, lane] = counts[row] * (lane_nodes[row] == node)
                    totals[0, lane], totals[1, lane] = row_count - include_count, include_count
                    has_open_nodes = True
                    break
                close_leaf(
                    node,
                    lane_nodes,
                    lane_test_nodes,
                    include_count / row_count,
                    votes[mtry_indices[lane]],
                )
                stack_top[lane] -= 1
                is_splittable = True
        terms = find_best_terms(columns, is_candidate, labels, weights, totals, mtry, mtry_indices)


@compile_kernel
def find_best_terms(
    columns: SortedColumns,
    is_candidate: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    mtry: np.ndarray,
    mtry_indices: np.ndarray,
) -> np.ndarray:
    """Return for each lane the term that scikit-learn would split on, or −1 if none varies.

    That is the best of mtry random terms; if none of those varies in the node, any one that does.
    Ties are broken at random.
    """
    starts, rows, _ = columns
    counts_above = np.empty((2, LANE_COUNT), np.uint16)
    gains, best_ranks = np.empty(LANE_COUNT, np.float32), np.empty(LANE_COUNT, np.float32)
    seeds, best_tie_breakers = np.empty(LANE_COUNT, np.uint32), np.empty(LANE_COUNT, np.float32)
    sample_quotas, best_terms = np.empty(LANE_COUNT, np.float32), np.empty(LANE_COUNT, np.int32)
    for lane in range(LANE_COUNT):
        seeds[lane], sample_quotas[lane] = np.random.randint(0, 2**32), mtry[mtry_indices[lane]]
        best_ranks[lane], best_tie_breakers[lane], best_terms[lane] = -1, -1, -1
    for term in range(len(starts) - 1):
        for lane in range(LANE_COUNT):
            counts_above[0, lane], counts_above[1, lane], gains[lane] = 0, 0, -2
        for entry in range(starts[term], starts[term + 1]):
            row = rows[entry]
            label = labels[row]
            for lane in range(LANE_COUNT):
                counts_above[label, lane] += weights[row, lane]
            if is_candidate[entry]:
                for lane in range(LANE_COUNT):
                    gain = compute_gini_gain(
                        counts_above[0, lane],
                        counts_above[1, lane],
                        totals[0, lane],
                        totals[1, lane],
                    )
                    # fmax skips NaN, and unlike an `if` it compiles to no slow masked store.
                    gains[lane] = np.fmax(gains[lane], gain)
        remaining_count = np.float32(len(starts) - 1 - term)
        for lane in range(LANE_COUNT):
            # Selection sampling (Knuth's Algorithm S) takes exactly mtry terms in one pass.
            is_sampled = (
                hash_to_uniform(seeds[lane], 2 * term) * remaining_count < sample_quotas[lane]
            )
            sample_quotas[lane] -= np.float32(is_sampled)
            # Sampled terms rank by gain (≥ 0), then come the others (−1), then constants (−2).
            rank = gains[lane] if is_sampled else min(gains[lane], np.float32(-1))
            tie_breaker = hash_to_uniform(seeds[lane], 2 * term + 1)
            is_best = (rank > best_ranks[lane]) | (
                (rank == best_ranks[lane]) & (tie_breaker > best_tie_breakers[lane])
            )
            best_ranks[lane] = np.fmax(best_ranks[lane], rank)
            best_tie_breakers[lane] = tie_breaker if is_best else best_tie_breakers[lane]
            best_terms[lane] = np.int32(term) if is_best else best_terms[lane]
    return best_terms


@compile_kernel
def compute_gini_gain(
    exclude_count: int, include_count: int, exclude_total: float, include_total: float
) -> np.float32:
    """Return the decrease in Gini impurity from a split, times a constant of the node.

    `exclude_count` and `include_count` describe one side. If either side is empty the result is
    NaN, for which every comparison is false.
    """
    negative, positive = np.float32(exclude_count), np.float32(include_count)
    difference, row_count = positive * exclude_total - negative * include_total, negative + positive
    return difference * difference / (row_count * (exclude_total + include_total - row_count))


@compile_kernel
def hash_to_uniform(seed: int, counter: int) -> np.float32:
    """Return a number in [0, 1) by MurmurHash3's finaliser, which unlike a generator vectorises."""
    bits = np.uint32(seed + np.uint32(counter * 0x9E3779B9))
    bits = np.uint32(np.uint32(bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32(bits >> 8)) * np.float32(2.0**-24)


@compile_kernel
def find_best_threshold(
    columns: SortedColumns, term: int, labels: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> float:
    """Return the midpoint of the values around the node's best split; the lowest, if splits tie."""
    starts, rows, values = columns
    exclude_count = include_count = 0
    best_gain, threshold, previous_value = -1.0, 0.0, 0.0
    for entry in range(starts[term], starts[term + 1]):
        row, value = rows[entry], np.float64(values[entry])
        if weights[row]:
            gain = compute_gini_gain(exclude_count, include_count, totals[0], totals[1])
            if value < previous_value and gain >= best_gain:
                best_gain, threshold = float(gain), (previous_value + value) / 2
            include_count += weights[row] if labels[row] else 0
            exclude_count += 0 if labels[row] else weights[row]
            previous_value = value
    return (
        previous_value / 2
        if compute_gini_gain(exclude_count, include_count, totals[0], totals[1]) >= best_gain
        else threshold
    )


@compile_kernel
def split_node(
    columns: SortedColumns, term: int, threshold: float, row_nodes: np.ndarray, node: int
) -> None:
    """Move the node's rows that lie above the threshold to a new node on top of the stack."""
    starts, rows, values = columns
    for entry in range(starts[term], starts[term + 1]):
        if values[entry] > threshold and row_nodes[rows[entry]] == node:
            row_nodes[rows[entry]] = node + 1


@compile_kernel
def count_node_rows(
    node: int,
    row_nodes: np.ndarray,
    counts: np.ndarray,
    labels: np.ndarray,
    test_row_nodes: np.ndarray,
) -> tuple[int, int, int]:
    """Count a node's training rows, the includes among them, and its test rows."""
    row_count = include_count = test_row_count = 0
    for row in range(len(row_nodes)):
        count = counts[row] * (row_nodes[row] == node)
        row_count += count
        include_count += count * labels[row]
    for row in range(len(test_row_nodes)):
        test_row_count += test_row_nodes[row] == node
    return row_count, include_count, test_row_count


@compile_kernel
def close_leaf(
    node: int, row_nodes: np.ndarray, test_row_nodes: np.ndarray, vote: float, votes: np.ndarray
) -> None:
    """Add `vote` to the test rows of `node`, and mark all its rows with NO_NODE."""
    for row in range(len(row_nodes)):
        row_nodes[row] = NO_NODE if row_nodes[row] == node else row_nodes[row]
    for row in range(len(test_row_nodes)):
        if test_row_nodes[row] == node:
            test_row_nodes[row] = NO_NODE
            votes[row] += vote
