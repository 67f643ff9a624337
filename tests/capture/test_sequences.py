import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wholeroom import InputError
from wholeroom.capture.sources.sequence import list_sequence
from wholeroom.capture.sources.trajectories import find_poses, read_poses

TURNS = Rotation.from_rotvec(np.outer(np.arange(3), [0.1, 0.2, -0.1]))
POSES = np.tile(np.eye(4), (3, 1, 1))
POSES[:, :3, :3], POSES[:, :3, 3] = TURNS.as_matrix(), np.outer(np.arange(3), [1.5, 2, 3])
ROWS = np.column_stack([POSES[:, :3, 3], TURNS.as_quat()])


def folder_of(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def lines(table, separator=" "):
    return "".join(separator.join(f"{number:.9f}" for number in row) + "\n" for row in table)


def timed(root, times):
    (root / "depth.txt").write_text("".join(f"{time} depth/{time}.png\n" for time in times))
    return list_sequence(root)


@pytest.mark.parametrize(
    ("depth", "rgb"),
    [
        ("depth/{}.png", "color/{}.jpg"),
        ("frame-{:06d}.depth.png", "frame-{:06d}.color.png"),
        ("view{}/depth.png", "view{}/rgb.jpg"),
    ],
)
def test_frame_10_follows_frame_9(depth, rgb, tmp_path):
    folder_of(tmp_path, *(name.format(n) for n in (10, 9, 100) for name in (depth, rgb)))
    frames = list_sequence(tmp_path).entries
    assert [(frame.time, frame.depth, frame.rgb) for frame in frames] == [
        (n, tmp_path / depth.format(n), tmp_path / rgb.format(n)) for n in (9, 10, 100)
    ]


def test_tum_lists_are_matched_by_time_however_they_are_saved(tmp_path):
    (tmp_path / "depth.txt").write_text("# depth\n1.000 d/a.png\n1.033 d/b.png\n1.066 d/c.png\n1.5 d/d.png\n")
    (tmp_path / "rgb.txt").write_bytes(
        b"\xef\xbb\xbftime,file\r\n1.07,c\\c.png\r\n\r\n0.5\tc/x.png\r\n1.01, c/a 1.png\r\n"
    )
    frames = list_sequence(tmp_path).entries
    assert [(frame.time, frame.rgb and frame.rgb.name) for frame in frames] == [
        (1.01, "a 1.png"), (1.033, None), (1.07, "c.png"), (1.5, None),
    ]  # fmt: skip


def test_names_that_are_timestamps(tmp_path):
    folder_of(tmp_path, "depth/1305031229.50.png", "depth/1305031229.54.png", "rgb/1305031229.53.png")
    sequence = list_sequence(tmp_path)
    assert sequence.timed and [frame.rgb is None for frame in sequence.entries] == [True, False]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ((), "no depth image"),
        (("a/depth/1.png", "b/depth/1.png"), "one video"),
        (("depth/1.png", "color/7.png"), "same name or time"),
        (("depth.txt",), "lists no frame"),
    ],
)
def test_folders_that_hold_no_one_video(names, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        list_sequence(folder_of(tmp_path, *names))


@pytest.mark.parametrize(
    "text",
    [
        lines(ROWS),
        "\ufeff# from a spreadsheet\r\n" + lines(ROWS, ",").replace("\n", "\r\n\r\n"),
        lines(np.column_stack([[0, 1, 2], ROWS]), "\t"),
        lines(np.column_stack([[50.1, 50.2, 50.3], ROWS])),
        "timestamp, frame, x, y, z, qw, qx, qy, qz\n"
        + lines(np.column_stack([[5, 6, 7], [0, 1, 2], ROWS[:, [0, 1, 2, 6, 3, 4, 5]]]), ", "),
        "timestamp, frame, x, y, z, qx, qy, qz, qw, centre_x, centre_y\r\n"
        + lines(np.column_stack([[5, 6, 7], [0, 1, 2], ROWS]), ", ").replace("\n", ", , \r\n"),
        lines(POSES.reshape(3, 16)),
        lines(POSES[:, :3].reshape(3, 12)),
        lines(POSES.reshape(12, 4)),
        "".join(f"{n} {n} {n + 1}\n{lines(pose)}" for n, pose in enumerate(POSES)),
    ],
)
def test_pose_files(text, tmp_path):
    sequence = list_sequence(folder_of(tmp_path, "depth/0.png", "depth/1.png", "depth/2.png"))
    (tmp_path / "poses.txt").write_bytes(text.encode())
    np.testing.assert_allclose(read_poses(find_poses(sequence), sequence), POSES, atol=1e-7)


@pytest.mark.parametrize(
    ("depth", "pose"), [("depth/{}.png", "pose/{}.txt"), ("f-{}.depth.png", "f-{}.pose.txt")]
)
def test_a_pose_file_for_each_frame(depth, pose, tmp_path):
    sequence = list_sequence(
        folder_of(tmp_path, *(name.format(n) for n in (9, 10, 11) for name in (depth, pose)))
    )
    for n, matrix in zip((9, 10, 11), [POSES[0], POSES[1], np.full((4, 4), -np.inf)], strict=True):
        np.savetxt(tmp_path / pose.format(n), matrix)
    *found, lost = read_poses(find_poses(sequence), sequence)
    np.testing.assert_allclose(found, POSES[:2])
    assert lost is None
    (tmp_path / pose.format(10)).unlink()
    with pytest.raises(InputError, match=r"2 poses, but there are 3 frames"):
        read_poses(find_poses(sequence), sequence)


def test_timed_poses_are_interpolated_but_not_across_a_gap(tmp_path):
    (tmp_path / "groundtruth.txt").write_text(lines(np.column_stack([[1.0, 1.1, 3.0], ROWS])))
    sequence = timed(tmp_path, [1.025, 1.1, 2.0])
    quarter, second, none = read_poses(find_poses(sequence), sequence)
    np.testing.assert_allclose(
        Rotation.from_matrix(quarter[:3, :3]).as_rotvec(), TURNS[1].as_rotvec() / 4, atol=1e-7
    )
    np.testing.assert_allclose(quarter[:3, 3], POSES[1, :3, 3] / 4)
    np.testing.assert_allclose(second, POSES[1], atol=1e-7)
    assert none is None


@pytest.mark.parametrize("table", [ROWS, np.column_stack([[1.0, 1.1, 1.2], ROWS])])
def test_too_few_poses_are_refused_with_both_counts(table, tmp_path):
    (tmp_path / "poses.txt").write_text(lines(table))
    with pytest.raises(InputError, match="3 poses, but there are 4 frames"):
        read_poses(tmp_path / "poses.txt", timed(tmp_path, [1.0, 1.1, 1.2, 1.3]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no pose"),
        ("1 2 3 4 5\n", "5 numbers"),
        ("0 0 0 1 2 3 4\n", "no rotation"),
        ("0 0 x 0 0 0 1\n", "'x'"),
    ],
)
def test_bad_pose_files_name_the_cause(text, cause, tmp_path):
    (tmp_path / "poses.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_poses(tmp_path / "poses.txt", timed(tmp_path, [1.0]))


def test_names_in_seconds_from_the_start_are_times(tmp_path):
    times = [0.0, 0.25, 0.5, 10.0]
    folder_of(tmp_path, *(f"depth/{t}.png" for t in times), *(f"color/{t + 0.005:.3f}.jpg" for t in times))
    sequence = list_sequence(tmp_path)
    assert sequence.timed and [float(frame.depth.stem) for frame in sequence.entries] == times
    assert [frame.time for frame in sequence.entries] == pytest.approx(np.add(times, 0.005))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("depth/1.png depth/1.npy depth/2.png depth/2.npy", "named as one frame"),
        ("depth/1-0.png rgb/1-0.jpg depth/2-33.png rgb/2-35.jpg depth/3-66.png rgb/3-70.jpg", "2 of 3"),
    ],
)
def test_doubled_frames_and_mostly_unpaired_colour_are_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        list_sequence(folder_of(tmp_path, *names.split()))


def test_frame_numbers_are_not_looked_up_as_seconds(tmp_path):
    sequence = list_sequence(folder_of(tmp_path, "depth/1.png", "depth/2.png"))
    (tmp_path / "poses.txt").write_text(lines([[step / 10, *ROWS[0]] for step in range(30)]))
    with pytest.raises(InputError, match="30"):
        read_poses(tmp_path / "poses.txt", sequence)
