"""The searches over whole numbers, against tests whose answers are known."""

import pytest

from topscv_sim.planning.studies.capacity.edges import boundary, edge, passing_ranges, spread_out


@pytest.mark.parametrize("most", [1, 2, 7, 40])
def test_the_edge_is_found_from_any_start(most):
    for last in range(most + 3):
        for start in range(most + 3):
            asked = []

            def passes(n, last=last, asked=asked):
                asked.append(n)
                return n <= last

            assert edge(passes, start, most) == min(last, most)
            assert 1 <= min(asked) <= max(asked) <= most


def test_a_start_at_the_edge_costs_two_tests_and_a_far_one_few():
    asked = []

    def passes(n):
        asked.append(n)
        return n <= 700

    assert edge(passes, 700, 10_000) == 700
    assert asked == [700, 701]
    asked.clear()
    assert edge(passes, 10_000, 10_000) == 700
    assert len(asked) <= 30


def test_the_edge_of_a_range_that_does_not_start_at_one():
    assert edge(lambda n: 14 <= n <= 40, 45, 100) == 40


def test_a_boundary_is_found_in_either_direction():
    assert boundary(lambda n: n <= 12, 1, 100) == 12
    assert boundary(lambda n: n >= 12, 100, 1) == 12


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [((1, 9, 3), [1, 5, 9]), ((1, 3, 24), [1, 2, 3]), ((5, 5, 4), [5]), ((6, 5, 4), [])],
)
def test_points_are_spread_evenly_with_both_ends(arguments, expected):
    assert spread_out(*arguments) == expected


@pytest.mark.parametrize("ranges", [[], [[1, 40]], [[14, 40]], [[1, 3], [17, 33]]])
def test_passing_ranges_end_exactly_between_the_probes(ranges):
    def passes(n):
        return any(low <= n <= high for low, high in ranges)

    assert passing_ranges(passes, [1, 10, 20, 30, 40]) == ranges
