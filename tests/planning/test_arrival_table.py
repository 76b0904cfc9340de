import random
from collections import Counter
from datetime import date, time

import openpyxl
import pytest

import topscv_sim as ts
from topscv_sim.common.errors import ScenarioError
from topscv_sim.formats import table
from topscv_sim.planning.scenario.arrival_table import read_arrival_times

TIMES = [0, 1_500_000, 1_250_000_000]
FORMS = [
    "time_ms\n1250\n0\n1.5\n",
    "seconds\r\n10\r\n10.0015\r\n11.25",
    "id,Time (\N{MICRO SIGN}s),service_time_ms\n1,0,3\n2,1500,3\n3,1.25e6,3\n",
    'camera,arrivalMs\n"a, b",0\n"c\nd","1.5"\ne,"1,250.0"\n',
    "camera;time [ms]\na;0\nb;1,5\nc;1.250,0\n",
    "camera\ttime_ms\t\na\t0\t\n\t\t\nb\t1,5\t\nc\t1 250\t\n",
    "tags,time_ms\na;b,0\na;c,1.5\na;d,1250\n",
    "sep=;\nid;t_ms\n1;0\n2;1,5\n3;1250\n",
    "time_ms\n0\n1,5\n1250\n",
    "Arrival times\nExported,2025-01-31\n\ncamera,time_ms\na,0\nb,1.5\nc,1250\n",
    "Arrival times (s)\n\ntime_ms\n0\n1.5\n1250\n",
    "time_ms\n0\n1.5\n1.25s\n",
    "time/ms,95%\n0,10\n1.5,11\n1250,12\n",
    "Log\n1080p,time_ms\n1,0\n1,1.5\n1,1250\n",
    '{"time_ms": 0, "n": 1}\n\n{"n": 2, "time_ms": 1.5}\n{"time_ms": "1250", "x": [1]}\n',
    '[\n {"at": {"time_s": 1738315800}},\n {"at": {"time_s": 1738315800.0015}},\n'
    ' {"at": {"time_s": 1738315801.25}}\n]',
    "date,time\n2025-01-31,23:59:59\n2025-01-31,23:59:59.0015\n2025-02-01,00:00:00.25\n",
    "Uhrzeit;Datum\n23:59:59;31.01.2025\n23:59:59,0015;31.01.2025\n0:00:00,25;01.02.2025\n",
    "time\n2025-01-31 11:59:59 AM\n2025-01-31 11:59:59.0015 am\n2025-01-31 12:00:00.25 PM\n",
    "time\n1/31/2025 11:59:59 PM\n1/31/2025 11:59:59.0015 PM\n2/1/2025 12:00:00.25 AM\n",
    "time\n01/02/2025 12:59:59 PM\n01/02/2025 12:59:59.0015 PM\n01/02/2025 1:00:00.25 PM\n",
    "时间\n2025年1月31日 上午11:59:59\n2025/1/31 11:59:59.0015\n2025/1/31 下午12:00:00.25\n",
    "time\n31/Jan/2025:23:59:59 +0000\n31-Jan-2025 23:59:59.0015Z\nFeb 1 2025 0:00:00.25 GMT\n",
    "time\n09:30:00\n09:30:00.0015\n09:30:01.25\n",
    "Time,Date\n23:59:59,20250131\n23:59:59.0015,20250131\n0:00:00.25,20250201\n",
    "```csv\ntime_us\n0\n1500\n1250000\n```\n",
    "\x1b[1mcamera,time_us\x1b[0m\nentrance,0\nentrance,1500\nloading dock,1250000\n",
    "TIME (\N{GREEK CAPITAL LETTER MU}S)\n0\n1500\n1250000\n",
    '# A log\n{"time_ms": 0}\n{"time_ms": 1.5}\n// A note\n{"time_ms": 1250}\n',
    "offset_ms\n0\n1.5\n1250\n",
    "0\n1.5ms\n1.25 s\n",
    "2025-01-31T23:59:59Z\n2025-02-01T00:59:59.0015+01:00\n2025-02-01T00:00:00.25Z\n",
    "TIMESTAMP\n2025-01-31 09:30\n2025-01-31 09:30:00,0015\n2025/01/31 9:30:01.25\n",
]


@pytest.fixture
def read(tmp_path):
    def read(text, column=None, encoding="utf-8", **options):
        (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        return read_arrival_times(tmp_path / "log.csv", column, **options)

    return read


@pytest.mark.parametrize("text", FORMS)
def test_every_form_gives_the_same_times(read, text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert read(text, encoding=encoding) == TIMES


@pytest.mark.parametrize("second", ["1738315800", "2025-01-31T09:30:00"])
def test_times_since_the_epoch_keep_every_nanosecond(read, second):
    assert read(f"time_s\n{second}.000000001\n{second}.000000004\n") == [0, 3]


def test_a_spreadsheets_date_numbers_are_days(read):
    with pytest.raises(ScenarioError, match="time_days"):
        read("time\n45688.25\n45688.5\n")
    assert read("time_days\n45688.25\n45688.5\n") == [0, 6 * 3600 * 10**9]


def test_column_chooses_between_candidates(read):
    text = "sent_time_s,Seen_time_ms\n0,0\n1,1\n"
    assert read(text, "seen_time_ms") == [0, 10**6]
    with pytest.raises(ScenarioError, match="no column is named 'x'; choose from 'sent_time_s'"):
        read(text, "x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time\n0\n1.5\n", "row 3: '1.5' has no unit; .* time_ms"),
        ("time (100 ns)\n1\n2\n", "row 2: .* unknown unit, '100 ns'"),
        ('time_ms\n0\n"1,234"\n', "row 3: '1,234' may have .* write 1.2340, .* 1234"),
        ("id;time_ms\n1;0\n2;1.234\n", "row 3: '1.234' may have"),
        ("id;time_ms\n1;0.5\n2;1,5\n", "row 3: '1,5' has another decimal mark"),
        ("id,time_ms\n1,0\n2,1,5\n", "row 3: '2,1,5' has 3 cells"),
        ("time_s,arrival_s\n0,0\n1,1\n", "which of 'time_s', 'arrival_s' .* `column`"),
        ("inter_arrival_ms\n1\n2\n", "add gaps up"),
        ("0,5ms\n1,5ms\n", "row 1: .* add a header"),
        ("time_ms\nN/A\n1\n2\n", "row 2: 'N/A' is not a time"),
        ("1ms\n2ms\noops\n3ms\n4ms\n", "row 3: 'oops' is not a time"),
        ("id,time_s\na,0\nb,1\nid,time_s\nc,2\nd,3\n", "row 4: 'time_s' is not a time"),
        ("id,time_ms\n1,0\n\n2,\n", "row 4: column 'time_ms' is empty"),
        ("id,time_ms\n1,2\n2,3\nTotal,5\n", "row 4: 'Total' begins a summary"),
        ('time_ms,note\n0,a\n1,"b\n2,c\n', "row 3: not valid CSV"),
        ("time\n0\n1kg\n", "row 3: '1kg' has an unknown unit"),
        ("time\n01/02/2025 09:30\n02/02/2025 09:31\n", "row 2: .* start with its year"),
        ("time\n2025-02-28T09:30\n2025-02-30T09:30\n", "row 3: .* is not a timestamp"),
        ("time\n2025-02-28T09:30Z\n2025-02-28T09:31\n", "row 3: .* time zone"),
        ("time\n23:59:59\n00:00:01\n", "row 3: .* add a column of dates"),
        ("time\n09:30\n09:31\n", "row 2: .* or minutes and seconds"),
        ("time\n1:00:00 PM\n13:00:01 AM\n", "row 3: .* at most 12"),
        ("time\n13/01/2025 9:30\n01/13/2025 9:30\n", "row 3: .* no such date"),
        ("a,b,time\n2025-01-01,2025-01-02,1:00:00\n,,1:00:01\n", "which of 'a', 'b' .* dates"),
        ('{"time_s": 0}\n{"time_s": 1\n', "row 2: not valid JSON"),
        ('{"time_s": 0}\n\n{"n": 1}\n', "row 3: column 'time_s' is empty"),
        ('{"time_s": 0}\n5\n', "row 2: .* not an object"),
        ("time_ms,count\n0,3\n40,0\n80,5\n", "'count' may count arrivals.* `count_column: false`"),
        ("time_s,images\n0,3\n1.7,1\n9,5\n", "`count_column: images`"),
        ("time_s,requests\n0,100\n1,230\n2,310\n", "'requests' may count"),
        ("time_s,value\n0,120\n1,90\n2,140\n", "'value' may count"),
        ("time_s,requests\n0,5\n1,2.5\n", "row 3: '2.5' is not a count"),
        ("time_s,requests\n0,5\n1,-2\n2,1\n", "row 3: '-2' is negative"),
        ("time_s,requests\n0,5\n1,\n2,1\n", "row 3: column 'requests' is empty"),
        ("time_s,requests\n0,1e20\n1,1\n", "limit of 2,000,000"),
        ("date,time\n45688,9:00:00\n45689,9:00:01\n", "row .: '4568.' is not a date"),
        ("time_s,requests\n0,\n1,\n", "row 2: column 'requests' is empty"),
        ("", "at least 2 rows"),
        ("time_s\n1\n", "at least 2 rows"),
        ("time_s\n1\n1.0\n", "every time is '1'"),
    ],
)
def test_doubt_is_an_error_that_says_where(read, text, message):
    with pytest.raises(ScenarioError, match=f"log.csv.*{message}"):
        read(text)


def by_second(times):
    seconds = Counter(time // 10**9 for time in times)
    return [seconds[second] for second in range(max(seconds) + 1)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time_s,requests\n0,120\n1,140\n2,0\n3,200\n", {}),
        ("arrivals,time_s\n120,10\n140,11\n200,13\n", {"count_column": "arrivals"}),
        ("time_s,arrivals\n3,200\n2,0\n1,140\n0,120\n", {}),
        ("time,Frame count\n9:00:00,120\n9:00:01,140\n9:00:02,0\n9:00:03,200\n", {}),
        ("时间(秒),请求数\n0,120\n1,140\n2,0\n3,200\n", {"encoding": "gbk"}),
        ("time_s,qps\n0,120\n1,140.2\n2,0\n3,199.8\n", {}),
        ("time_s,requests/min\n0,7200\n1,8400\n2,0\n3,12000\n", {}),
        ("time_s,x\n0,100\n0,20\n1,140\n3,200\n", {"count_column": "X"}),
    ],
)
def test_counts_arrive_within_their_rows_interval(read, text, options):
    assert by_second(read(text, **options)) == [120, 140, 0, 200]


def test_an_interval_of_0_makes_each_row_a_burst(read):
    assert read("time_ns,n\n0,2\n7,1\n", count_column="n", interval_ns=0) == [0, 0, 7]


@pytest.mark.parametrize(
    ("header", "values", "options"),
    [
        ("frames", (7, 8, 9, 10), {}),
        ("count", (1, 1, 1, 1), {}),
        ("Request tokens", (90, 20, 70, 5), {}),
        ("frame", (3, 9, 4, 7), {}),
        ("person_count", (3, 9, 4, 7), {}),
        ("images", ("a.jpg", "b.jpg", "c.jpg", "d.jpg"), {}),
        ("requests", (3, 9, 4, 7), {"count_column": False}),
    ],
)
def test_other_numbers_beside_the_times_are_not_counts(read, header, values, options):
    rows = "".join(f"{second},{value}\n" for second, value in enumerate(values))
    assert by_second(read(f"time_s,{header}\n{rows}", **options)) == [1, 1, 1, 1]


def test_a_workbook_has_dates_and_times_in_cells_of_their_own(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Date", "Time"])
    book.active.append([date(2025, 1, 31), time(23, 59, 58)])
    book.active.append([date(2025, 2, 1), time(0, 0, 1)])
    book.save(tmp_path / "log.xlsx")
    assert read_arrival_times(tmp_path / "log.xlsx") == [0, 3 * 10**9]


@pytest.fixture
def run(tmp_path):
    def run(text, **keys):
        (tmp_path / "log.csv").write_text(text)
        source = {"arrival": "recorded", "file": str(tmp_path / "log.csv"), "to": "a", **keys}
        scenario = {"sources": {"s": source}, "stages": {"a": {"ops": [{"host": {"time": "1us"}}]}}}
        return ts.run(
            scenario, {"run": {"warmup": 0, "replications": 1}}, jobs=1, cache=False, fixes=False
        )

    return run


def test_a_scenario_runs_every_frame_that_is_counted(run):
    result = run("time,x\n0,120\n1,140\n2,90\n3,200\n", unit="s", count_column="x")
    assert result["sources"]["s"]["frames"]["completed"] == 550


def test_the_source_gives_the_unit_that_the_file_lacks(read, run):
    assert read("pts_time,type\n0.000,I\n0.040,P\n", unit="s") == [0, 40 * 10**6]
    assert read("5\n45\n", unit="ms") == [0, 40 * 10**6]
    with pytest.raises(ScenarioError, match="'time_ms' is not in the source's `unit`, s"):
        run("time_ms\n0\n1\n", unit="s")
    with pytest.raises(ScenarioError, match="sources.s.unit: should be ns, .* not 'fps'"):
        run("time\n0\n1\n", unit="fps")
    with pytest.raises(ScenarioError, match="count_column: should be a column's name, or false"):
        run("time_s\n0\n1\n", count_column=True)


def test_the_row_limit_leaves_out_the_header(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    assert len(read("time_s\n1\n2\n3\n")) == 3
    with pytest.raises(ScenarioError, match="limit of 3 rows"):
        read("time_s\n1\n2\n3\n4\n")


def test_a_damaged_file_gives_times_or_an_error_of_ours(read):
    pieces = [*",;\t\n\r\"'.-+:eT 09\0\xa0\u2212\u0663\xb4", "", "ms", "time", "1e99", "9" * 40]
    accepted = 0
    for seed in range(1000):
        rng = random.Random(seed)
        letters = list(rng.choice(FORMS))
        for _ in range(rng.randint(1, 4)):
            letters[rng.randrange(len(letters))] = rng.choice(pieces)
        try:
            times = read("".join(letters), rng.choice([None, None, None, "time_ms"]))
        except ts.Error:
            continue
        accepted += 1
        assert times == sorted(times), seed
        assert 0 <= times[0] < times[-1], seed
    assert accepted > 100
