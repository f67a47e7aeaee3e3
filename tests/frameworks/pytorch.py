"""Derived gradients beside PyTorch's own."""

import io
import runpy

import clconv
import clconv.torch
import onnx
import torch
import torchvision
from commands import SOURCES
from torch import nn

TRAINING = SOURCES / "examples" / "training"


def assert_close(got, wanted, share=1e-4):
    torch.testing.assert_close(torch.as_tensor(got), wanted, rtol=0, atol=share * float(wanted.abs().max()))


def agrees_as_onnx(module, *shape, share=1e-4):
    """By its input and by every parameter."""
    torch.manual_seed(0)
    x = torch.randn(shape, requires_grad=True)
    file = io.BytesIO()
    torch.onnx.export(
        module.eval(), x, file, input_names=["x"], output_names=["y"], dynamo=False, do_constant_folding=False
    )
    stored = {tensor.name for tensor in onnx.load_from_string(file.getvalue()).graph.initializer}
    chosen = {"x": x} | {name: value for name, value in module.named_parameters() if name in stored}
    y = module(x)
    dy = torch.randn_like(y)
    got = clconv.Session(file.getvalue(), gradient=list(chosen)).run(None, {"x": x.detach(), "d_y": dy})
    for ours, theirs in zip(got, torch.autograd.grad(y, list(chosen.values()), dy), strict=True):
        assert_close(ours, theirs, share)


def with_distinct_parameters(module):
    """The exporter keeps one of several equal parameters, which would get all their gradients."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
    return module


def test_every_form_of_convolution():
    for rank, plain, transposed in [
        (1, nn.Conv1d, nn.ConvTranspose1d),
        (2, nn.Conv2d, nn.ConvTranspose2d),
        (3, nn.Conv3d, nn.ConvTranspose3d),
    ]:
        forms = [{"padding": 1}, {"stride": 2}, {"dilation": 2, "stride": 3}, {"groups": 2}, {"groups": 8}]
        for form in forms:
            for kind in plain, transposed:
                agrees_as_onnx(kind(8, 16, 3, **form), 2, 8, *[7] * rank)
        for mode in "reflect", "replicate", "circular":
            agrees_as_onnx(plain(8, 16, 3, padding=1, padding_mode=mode), 2, 8, *[7] * rank)


def test_other_layers():
    layers = [
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.GroupNorm(2, 8),
        nn.SiLU(),
        nn.AvgPool2d(3, 2, 1),
    ]
    layers += [nn.PixelShuffle(2), nn.LayerNorm(14), nn.GELU(), nn.Softmax(2), nn.Hardswish(), nn.Softplus()]
    agrees_as_onnx(with_distinct_parameters(nn.Sequential(*layers)), 2, 8, 7, 7)


def test_resnet18():
    torch.manual_seed(0)
    agrees_as_onnx(with_distinct_parameters(torchvision.models.resnet18()), 1, 3, 64, 64, share=1e-3)


def test_a_deformable_convolution():
    torch.manual_seed(0)
    x, offsets, w = (
        torch.randn(shape, requires_grad=True) for shape in [(2, 9, 7, 5), (2, 9, 7, 3, 3, 2), (3, 3, 5, 4)]
    )
    ours = clconv.torch.function(TRAINING / "deformable.seg")(x, offsets, w)
    theirs = torchvision.ops.deform_conv2d(
        x.permute(0, 3, 1, 2), offsets.flatten(3).permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), padding=1
    ).permute(0, 2, 3, 1)
    dy = torch.randn_like(ours)
    assert_close(ours.detach(), theirs.detach())
    for got, wanted in zip(
        *(torch.autograd.grad(y, (x, offsets, w), dy) for y in (ours, theirs)), strict=True
    ):
        assert_close(got, wanted)


def test_an_operator_passes_gradcheck():
    operator = clconv.torch.function("""size N = 1;
      fn f(x: f64[N], at: i64[3], w: f64[3]) -> (y, n) {
        let y = map(i < 3) { sin(x[at[i]] ?? 0) * w[i] };
        let n = at[0];
      }""")
    x, w = torch.randn(5, dtype=torch.float64, requires_grad=True), torch.randn(3, dtype=torch.float64)
    assert torch.autograd.gradcheck(lambda x: operator(x, torch.tensor([4, 1, 4]), w)[0], x)


def test_the_example_learns_the_digits():
    assert runpy.run_path(str(TRAINING / "digits.py"))["main"]() >= 0.95
