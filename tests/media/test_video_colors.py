"""A video's colour tags, against FFmpeg's conversion, wherever its frames go before RGB."""

import cv2
import numpy as np
import pytest

import topscv_sim as ts
from support.videos import nv12_of, planes_of, rgb_of, tagged_video
from topscv_sim import cv, extend

MATRICES = {"bt601": 6, "bt709": 1, "bt2020": 9, "smpte240m": 7, "fcc": 4}
GREEN = (0, 199, 0)


@pytest.fixture
def dev():
    return ts.Device("gcu3")


def first(dev, data, *args, **options):
    return cv.decode_video(data, *args, stream=dev.default_stream, **options).read()


def assert_near(image, expected, levels=1):
    pixels = cv.convert(image, "rgb_packed").numpy()
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).max() <= levels


def as_opencv(data):
    return cv2.cvtColor(nv12_of(*next(planes_of(data))), cv2.COLOR_YUV2RGB_NV12)


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", MATRICES)
def test_colours_equal_ffmpegs_in_the_decoder_and_later(dev, matrix, full_range):
    data = tagged_video(MATRICES[matrix], full_range)
    video = cv.decode_video(data, stream=dev.stream())
    assert video.color_space == matrix + "_full" * full_range
    for format in ("bgr_planar", "nv12", "i420"):
        assert_near(first(dev, data, format), rgb_of(data))


@pytest.mark.parametrize("kernels", ["numpy", "opencv"])
@pytest.mark.parametrize("format", ["rgb_packed", "nv12", "yuv444_planar"])
def test_green_stays_green_through_scaling_and_cropping(format, kernels):
    dev = ts.Device("gcu3", kernels=kernels)
    frame = first(dev, tagged_video(1), format, size=(48, 32), interpolation="linear")
    frame = cv.convert(cv.copy(frame), "yuv444_packed")
    corner = cv.resize(cv.crop(frame, (0, 0, 8, 8)), (4, 4))
    assert_near(corner, np.full((4, 4, 3), GREEN), levels=2)


def test_untagged_video_is_as_in_opencv(dev):
    assert_near(first(dev, tagged_video(2)), as_opencv(tagged_video(2)), levels=0)


def test_an_argument_overrides_the_tags(dev):
    plain, hd = tagged_video(2), tagged_video(1)
    for format in ("rgb_packed", "nv12"):
        assert_near(first(dev, plain, format, color_space="bt709"), rgb_of(hd))
        assert_near(first(dev, hd, format, color_space="bt601"), as_opencv(hd), levels=0)
    later = cv.convert(first(dev, hd), "rgb_packed", color_space="bt601")
    assert_near(later, as_opencv(hd), levels=0)
    uploaded = dev.image(first(dev, hd).numpy(), "nv12")
    assert_near(uploaded, as_opencv(hd), levels=0)
    assert_near(cv.convert(uploaded, "rgb_packed", color_space="BT709"), rgb_of(hd))
    with pytest.raises(ts.ArgumentError, match="color_space is for nv12 and i420"):
        cv.convert(later, "gray", color_space="bt709")


def test_one_image_and_one_graph_take_frames_of_any_video(dev):
    out, graph = dev.empty_image((96, 64), "nv12"), dev.graph()
    graph.output("rgb", cv.convert(graph.image("frame", out.size, "nv12"), "rgb_packed"))
    for data in (tagged_video(1), tagged_video(2), tagged_video(6, full_range=True)):
        cv.decode_video(data, stream=dev.default_stream).read(out=out)
        assert_near(out, rgb_of(data))
        assert_near(graph.launch({"frame": out})["rgb"], rgb_of(data))
    dev.image(out.numpy(), "nv12", out=out)
    assert_near(out, as_opencv(data), levels=0)


def test_each_frame_of_a_batch_keeps_its_own_tag(dev):
    videos = [tagged_video(1), tagged_video(2), tagged_video(9)]
    batch = dev.tensor(np.zeros((3, 96, 96), np.uint8))
    for place, data in enumerate(videos):
        cv.copy(first(dev, data).as_tensor(), out=batch[place])
    for place, data in enumerate(videos):
        assert_near(batch[place].as_image("nv12"), rgb_of(data))


def test_a_crop_of_the_planes_keeps_the_tag():
    card, data = extend.Card(), tagged_video(1)
    left_half = card.add_op(
        "left_half",
        lambda _frame: extend.image((48, 64), "nv12"),
        lambda planes, inputs: planes[:, : inputs[0].width // 2],
        cost={"fixed": "1us"},
    )
    frame = first(ts.Device(card), data)
    assert_near(left_half(frame), rgb_of(data)[:, :48])
    assert_near(cv.copy(frame.as_tensor()[:, 48:]).as_image("nv12"), rgb_of(data)[:, 48:])


def test_tags_that_change_in_a_video_are_followed(dev):
    parts = [tagged_video(1, container="mpegts"), tagged_video(6, True, container="mpegts")]
    frames = list(cv.decode_video(b"".join(parts), stream=dev.stream()))
    assert_near(frames[0], rgb_of(parts[0]))
    assert_near(frames[3], rgb_of(parts[1]))


def test_a_matrix_that_cannot_be_converted_is_a_fault_with_a_way_out(dev):
    ycgco = tagged_video(8)
    assert_near(first(dev, ycgco, color_space="bt709"), rgb_of(tagged_video(1)))
    with pytest.raises(ts.FaultError, match="tagged matrix_8.*Give color_space="):
        first(dev, ycgco, "rgb_packed").numpy()


def test_a_candidate_from_outside_gets_color_space_only_when_it_is_given():
    card, seen = extend.Card(), []
    card.add_candidate(
        "convert", "cva", cost={"fixed": "1us"}, refuse=lambda _image, **given: seen.append(given)
    )
    frame = ts.Device(card).empty_image((8, 8), "nv12")
    cv.convert(frame, "gray")
    cv.convert(frame, "gray", color_space="bt709")
    assert seen == [{"format": "gray"}, {"format": "gray", "color_space": "bt709"}]
