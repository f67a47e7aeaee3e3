"""PNG and JPEG in, classes and PNG out. Pillow is the peer."""

import json
from pathlib import Path

import numpy as np
from commands import (
    BAD_INPUT,
    UNSUPPORTED,
    identity,
    prints,
    refuses,
    refuses_input,
    result,
    save,
    save_model,
)
from onnx_writer import Onnx
from PIL import Image, ImageOps
from tflite_writer import Tflite

PIXELS = np.random.RandomState(1).randint(0, 256, [12, 20, 3]).astype("uint8")
PHOTO = Image.fromarray(PIXELS)
REFERENCE = "--device", "reference"
EXIF_ORIENTATION = 274


def saved(image, name="photo.png", **options):
    image.save(name, **options)
    return name


def read_as(kind, name, *options):
    return result(identity(kind), "--input", name, *options)


def is_near(got, wanted, allowed):
    return got.shape == np.shape(wanted) and np.abs(got.astype(float) - wanted).max() <= allowed


def test_kinds_of_png():
    grey = PHOTO.convert("L")
    for image in (
        PHOTO,
        PHOTO.convert("RGBA"),
        PHOTO.quantize(16),
        grey,
        grey.convert("LA"),
        grey.convert("1"),
    ):
        assert np.array_equal(read_as("u8[12, 20, 3]", saved(image)), image.convert("RGB")), image.mode
    deep = Image.fromarray(np.array(grey, "uint16") * 257)
    assert np.array_equal(read_as("u8[12, 20]", saved(deep)), grey)
    assert (read_as("u8[2, 2, 3]", saved(Image.new("RGBA", (2, 2)))) == 255).all()


def test_kinds_of_jpeg():
    for image, options in (
        (PHOTO, {}),
        (PHOTO, dict(progressive=True, subsampling=0)),
        (PHOTO.convert("L"), {}),
    ):
        name = saved(image, "Été 2.JPEG", **options)
        assert is_near(read_as("u8[12, 20, 3]", name), Image.open(name).convert("RGB"), 1)


def test_a_photo_is_turned_upright():
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[EXIF_ORIENTATION] = orientation
        name = saved(PHOTO, "photo.jpg", exif=exif)
        upright = ImageOps.exif_transpose(Image.open(name))
        assert is_near(read_as(f"u8[{upright.height}, {upright.width}, 3]", name), upright, 1), orientation


def test_layouts_and_types():
    name, planes = saved(PHOTO, "a png.jpg", format="PNG"), PIXELS.transpose(2, 0, 1)
    assert is_near(read_as("f32[1, 3, 12, 20]", name), planes[None] / 255, 1e-7)
    assert is_near(read_as("f16[3, 12, 20]", name, "--bgr", "--scale", "1"), planes[::-1], 0)
    assert is_near(read_as("i8[1, 12, 20, 3]", name), PIXELS[None] - 128.0, 0)
    assert is_near(read_as("u8[12, 20, 3]", name, "--scale", "2"), np.minimum(PIXELS * 2.0, 255), 0)
    assert is_near(read_as("u8[1, 1, 12, 20]", name), np.array(PHOTO.convert("L"))[None, None], 1)
    got = read_as("f32[12, 20, 3]", name, "--mean", "123.5,116,103", "--scale", "1/58,0.5,-1")
    assert is_near(got, (PIXELS - [123.5, 116, 103]) * [1 / 58, 0.5, -1], 1e-5)


def test_resizing():
    for width, height in (7, 5), (33, 17), (2, 40):
        wanted = PHOTO.resize((width, height), Image.BILINEAR)
        assert is_near(read_as(f"u8[{height}, {width}, 3]", saved(PHOTO)), wanted, 1)
    wanted = ImageOps.fit(PHOTO, (5, 5), Image.BILINEAR)
    assert is_near(read_as("u8[5, 5, 3]", saved(PHOTO), "--crop"), wanted, 1)


def test_open_dimensions():
    def shape_for(declared, *options):
        g = Onnx()
        g.output(g.op("Neg", g.input([1], declared=declared)))
        return result(save_model(g), *options, "--input", saved(PHOTO)).shape

    assert shape_for(["N", 3, 8, 6]) == (1, 3, 8, 6)
    assert shape_for(["N", "C", "H", "W"]) == (1, 3, 12, 20)
    assert shape_for(["N", "H", "W", 3], "--size", "8x6") == (1, 6, 8, 3)
    assert shape_for([1, 1, "H", "W"], "-D", "H=5") == (1, 1, 5, 20)
    g = Tflite()
    g.output(g.op("NEG", [g.input([1, 1, 1, 3])]))
    g.tensors[0][7] = np.int32([-1, -1, -1, 3])
    assert is_near(result(save_model(g), "--input", saved(PHOTO)), PIXELS[None] / -255, 1e-7)


def test_pictures_that_cannot_be_read():
    source = identity("u8[12, 20, 3]")
    for name, kind in ("photo.png", "PNG"), ("photo.jpg", "JPEG"):
        data = Path(saved(PHOTO, name)).read_bytes()
        for size in 20, len(data) - 60:
            refuses_input(
                BAD_INPUT, f"{name} is a truncated or damaged {kind}", source, save(name, data[:size])
            )
    refuses_input(BAD_INPUT, "empty", source, save("photo.png", b""))
    refuses_input(UNSUPPORTED, "CMYK", source, saved(PHOTO.convert("CMYK"), "print.jpg"))
    for kind in "WebP", "GIF", "BMP", "TIFF":
        refuses_input(UNSUPPORTED, f"is a {kind} picture", source, saved(PHOTO, "photo.jpg", format=kind))


def test_pictures_that_do_not_fit():
    name = saved(PHOTO)
    for kind in "f32[720]", "f32[2, 3, 12, 20]", "f32[12, 20, 4]", "f32[3, 12, 3]":
        refuses_input(BAD_INPUT, "photo.png is a picture, but input 'x' has the shape", identity(kind), name)
    source = identity("f32[12, 20, 3]")
    refuses_input(BAD_INPUT, "takes a picture of 20x12, not of 12x20", source, name, "--size", "12x20")
    for option, text in ("--size", "20x"), ("--mean", "0,5"), ("--scale", "1/0"), ("--mean", "red"):
        refuses_input(BAD_INPUT, f"for {option}", source, name, option, text)
    np.save("x.npy", PIXELS)
    refuses_input(BAD_INPUT, "apply to pictures", source, "x.npy", "--mean", "128")


def test_a_photo_is_classified_in_one_command():
    g = Onnx()
    g.output(g.op("GlobalAveragePool", g.input([1], declared=["N", 3, 8, 8])))
    labels = save("labels.txt", "\ufeffred\r\ngreen, or vert \r\nblue\r\n\r\n")
    photo = saved(Image.new("RGB", (30, 20), (51, 255, 102)))
    assert prints("run", save_model(g), "--input", photo, "--labels", labels).splitlines() == [
        "class      score  label",
        "    1          1  green, or vert",
        "    2        0.4  blue",
        "    0        0.2  red",
    ]


def test_top_classes():
    np.save("x.npy", np.float16([[1, np.nan, -2, 7.5, 1, 0]]))
    words = "run", identity("f16[1, 6]"), "--input", "x.npy", *REFERENCE
    assert prints(*words, "--top", 3).split()[2:] == ["3", "7.5", "0", "1", "4", "1"]
    top = json.loads(
        prints(*words, "--top", 9, "--json", "--labels", save("labels.txt", 'a\n"\\\nc\nd\ne\nf'))
    )["top"]
    assert [entry["class"] for entry in top] == [3, 0, 4, 5, 2, 1]
    assert top[-1] == {"class": 1, "score": None, "label": '"\\'}
    refuses(
        BAD_INPUT, "has 5 lines of labels, but output 'x' has 6", *words, "--labels", save("few", "a\n" * 5)
    )
    refuses(BAD_INPUT, "UTF-16", *words, "--labels", save("wide", ("a\n" * 6).encode("utf-16")))
    refuses(BAD_INPUT, "options of run, not of check", "check", *words[1:], "--top", "1")
    refuses(BAD_INPUT, "for --top", *words, "--top", "0")
    refuses(
        BAD_INPUT, "not a picture", "run", identity("u8[1, 4, 2, 5]"), "--picture", "out.png", *four_planes()
    )
    refuses(BAD_INPUT, "one list of scores", "run", "identity.seg", "--top", "1", *four_planes())


def four_planes():
    np.save("x.npy", np.zeros([1, 4, 2, 5], "uint8"))
    return "--input", "x.npy"


def test_an_output_as_a_picture():
    def drawn(kind, *options):
        prints("run", identity(kind), *REFERENCE, "--picture", "out.png", *options)
        return np.array(Image.open("out.png"))

    photo = "--input", saved(PHOTO)
    assert np.array_equal(drawn("u8[12, 20, 3]", *photo, "--bgr", "--output-dir", "both"), PIXELS)
    assert np.array_equal(np.load("both/output_0.npy"), PIXELS[..., ::-1])
    assert np.array_equal(drawn("i8[1, 12, 20, 3]", *photo), PIXELS)
    assert np.array_equal(drawn("f32[1, 3, 12, 20]", *photo, "--range", "0,1"), PIXELS)
    np.save("x.npy", np.float32([[[-4, 1, np.nan], [np.inf, -2, -3]]]))
    assert drawn("f32[1, 2, 3]", "--input", "x.npy")[..., 1].tolist() == [[0, 255, 0], [255, 102, 51]]
