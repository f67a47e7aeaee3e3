"""run --boxes, --head and --then, on detectors whose results are written down here."""

import json

import numpy as np
from commands import BAD_INPUT, SOURCES, prints, refuses, refuses_source, result, save
from PIL import Image

# In an input of 32x32: corners, score and class. The last is under the usual least score.
FOUND = np.array([[16, 4, 28, 12, 0.5, 0], [2, 8, 10, 24, 0.75, 2], [0, 0, 8, 8, 0.125, 1]])
CORNERS, SCORES, CLASSES = FOUND[:, :4], FOUND[:, 4], FOUND[:, 5]
# In the photo of 128x64.
WANTED = [[2, 0.75, 8, 16, 40, 48], [0, 0.5, 64, 8, 112, 24]]
CELLS = 4 * 4 + 2 * 2 + 1


def detector(*outputs):
    """A source that takes a picture, and gives these arrays."""
    arrays = [np.asarray(output) for output in outputs]
    names = [f"y{index}" for index in range(len(arrays))]
    lets = "".join(f"let {name} = {array.tolist()};" for name, array in zip(names, arrays))
    return save("detector.seg", f"fn f(x: f32[1, 3, 32, 32]) -> ({', '.join(names)}) {{ {lets} }}")


def run_on_photo(source, *options):
    Image.new("RGB", (128, 64), "navy").save("photo.png")
    return "run", source, "--input", "photo.png", "--boxes", "boxes.png", "--device", "reference", *options


def found_by(source, *options):
    boxes = json.loads(prints(*run_on_photo(source, *options), "--json"))["boxes"]
    return [list(box.values()) for box in boxes]


def columns(*parts):
    return np.column_stack(parts).astype(float)


def test_the_layouts_of_detectors():
    batch, shares = np.zeros(3), CORNERS / 32
    y_first = shares[:, [1, 0, 3, 2]]
    filled = np.vstack([FOUND, FOUND[0], [1, 1, 9, 9, 0.875, -(2**31)], np.zeros(6)])
    for outputs in (
        [filled[None]],
        [columns(shares, SCORES, CLASSES)],
        [columns(CLASSES, SCORES, CORNERS)],
        [columns(batch, CORNERS, CLASSES, SCORES)],
        [columns(batch, CORNERS, SCORES, CLASSES)],
        [columns(batch, CLASSES, SCORES, shares)[None, None]],
        [FOUND[None, :, :5], CLASSES[None].astype(int)],
        [CORNERS, CLASSES.astype(int), SCORES],
        [[[2]], CORNERS[None], [[0.5, 0.75, 1.0]], CLASSES[None].astype(int)],
        [y_first[None], CLASSES[None], SCORES[None], [3.0]],
        [SCORES[None], y_first[None], [3.0], CLASSES[None]],
    ):
        assert found_by(detector(*outputs)) == WANTED, outputs


def test_boxes_are_printed_and_drawn():
    labels = save("labels.txt", "cat\ndog\nsea lion\n")
    lines = prints(*run_on_photo(detector(FOUND), "--labels", labels)).splitlines()
    assert [line.split() for line in lines[1:]] == [
        ["2", "0.750", "8", "16", "40", "48", "sea", "lion"],
        ["0", "0.500", "64", "8", "112", "24", "cat"],
    ]
    painted = (np.array(Image.open("boxes.png")) != [0, 0, 128]).any(axis=2)
    frame = np.zeros([48, 60], bool)
    frame[:32, 8:40] = True
    frame[1:31, 9:39] = False
    assert painted.shape == (64, 128) and np.array_equal(painted[16:, :60], frame)
    assert painted[9:16, 8:61].all(), "the caption"


def test_the_least_score_and_a_crop():
    assert len(found_by(detector(FOUND), "--min-score", "0.1")) == 3
    assert found_by(detector(FOUND), "--min-score", "0.9") == []
    assert found_by(detector(FOUND), "--crop")[0] == [2, 0.75, 36, 16, 52, 48]


def raw_head(count):
    """Centres, sizes and class scores. The first box has a weaker twin in its class, and one in another."""
    head = np.zeros([count, 7])
    found = np.vstack([FOUND, [17, 4, 28, 12, 0.375, 0], [16, 4, 28, 12, 0.3125, 1]])
    for row, (left, top, right, bottom, score, kind) in zip(head[::-3], found):
        row[:4] = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        row[4 + int(kind)] = score
    return head


def test_raw_yolo_heads():
    wanted = [*WANTED, [1, 0.3125, 64, 8, 112, 24]]
    assert found_by(detector(raw_head(CELLS).T[None])) == wanted
    head = raw_head(3 * CELLS)
    assert (
        found_by(detector(columns(head[:, :4], np.full(len(head), 0.8), head[:, 4:] / 0.8)[None])) == wanted
    )
    unusual = detector(raw_head(CELLS + 1)[None])
    refuses(BAD_INPUT, "holds no boxes", *run_on_photo(unusual))
    assert found_by(unusual, "--head", "yolov8") == wanted
    refuses_source(BAD_INPUT, "is not a yolov5 head", detector(SCORES), "--head", "yolov5")


def test_what_is_no_detector():
    for outputs in [SCORES], [FOUND[:, :3]], [FOUND, FOUND], [np.stack([FOUND, FOUND])], [FOUND.astype(int)]:
        refuses(BAD_INPUT, "The outputs are:\n  y0: ", *run_on_photo(detector(*outputs)))
    refuses(BAD_INPUT, "output 'y0' holds no boxes", *run_on_photo(detector(FOUND * 3)))
    source = detector(FOUND)
    refuses(BAD_INPUT, "a box has class 2", *run_on_photo(source, "--labels", save("labels.txt", "cat\n")))
    refuses(BAD_INPUT, "for --min-score", *run_on_photo(source, "--min-score", "50"))
    refuses(BAD_INPUT, "cannot go with --top", *run_on_photo(source, "--top", "1"))
    np.save("x.npy", np.zeros([1, 3, 32, 32]))
    refuses(BAD_INPUT, "draws on one picture", "run", source, "--input", "x.npy", "--boxes", "boxes.png")


def test_a_function_follows_the_source():
    np.save("x.npy", np.int32([1, 2, 3]))
    np.save("step.npy", np.int32(10))
    first = save("first.seg", "fn f(x: i32[3]) -> (x, y) { let y = reduce(; i < 3) with add { x[i] }; }")
    text = """size N = 1;
    fn g(a: i32[N], sum: i32, step: i32) -> (z) { let z = map(i < N) { a[i] * step + sum }; }"""
    then = "--then", save("then.seg", text)
    assert list(result(first, *then, "-D", "then.N=3", "--input", "x.npy", "step.npy")) == [16, 26, 36]
    refuses_source(BAD_INPUT, "x is i32[3], and a is i32[1]", first, *then)
    save("then.seg", text.replace("step", "x"))
    refuses_source(BAD_INPUT, "has a parameter 'x', and so has the source", first, *then, "-D", "then.N=3")


def test_the_example_decodes_faces():
    offsets, logits = np.zeros([1, 896, 16]), np.full([1, 896, 1], -9.0)
    # Two anchors of the coarse cell in column 2 and row 5, and one of the fine cell in column 12 and row 1.
    for anchor, logit, box in (764, 2, [4, -8, 32, 16]), (765, 1, [5, -8, 32, 16]), (56, 0, [0, 0, 8, 8]):
        logits[0, anchor], offsets[0, anchor, :4] = logit, box
    np.save("offsets.npy", offsets)
    np.save("logits.npy", logits)
    source = save("raw.seg", "fn f(x: u8[8, 8], a: f32[1, 896, 16], b: f32[1, 896, 1]) -> (a, b) {}")
    then = "--then", SOURCES / "examples/detectors/blazeface.seg", "--input", "offsets.npy", "logits.npy"
    assert found_by(source, *then) == [[0, 0.880797, 28, 36, 60, 44], [0, 0.5, 96, 4, 104, 8]]
