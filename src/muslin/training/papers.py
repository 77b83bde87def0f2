"""The recipes of both papers, and of the tools that they build on. docs/papers.md lists the open choices."""

from dataclasses import replace

from muslin.training.losses import Adversarial, Content, FeatureMatching, Perceptual
from muslin.training.networks.discriminators import PatchGan, WholePicture
from muslin.training.networks.generators import CoarseToFine, UNet
from muslin.training.optimizers import Adam, GradientDescent, LinearDecay
from muslin.training.translation import Translation

TILED_CLOTHES = Translation(
    size=(512, 1024),
    generator=CoarseToFine(coarse_blocks=9, fine_blocks=3),
    discriminator=PatchGan(scales=1),
    losses=(
        Adversarial(kind="minimax"),  # Eq. 4
        FeatureMatching(weight=10, layers=(3, 1.5, 1.5, 1)),  # Eq. 2
        Content(weight=100),  # Eq. 5
        Perceptual(weight=1, layers=("relu5_4",), network="vgg19"),  # Eq. 1
    ),
    optimizer=Adam(learning_rate=2e-4, beta1=0.5),
    deviation=0.02,
    batch_size=1,
    epochs=200,
    flips=True,
    validate_every=2000,
)

# The first paper's baseline: its own method without the three changes that it claims.
PIX2PIXHD = replace(
    TILED_CLOTHES,
    discriminator=PatchGan(scales=3),
    losses=(
        Adversarial(kind="minimax"),
        FeatureMatching(weight=10, layers=(1, 1, 1, 1)),
        Content(weight=100),
    ),
)

DRAPE_FILLING = Translation(
    size=(286, 286),
    generator=UNet(depth=8, kernel=3),
    discriminator=WholePicture(layers=4),
    conditional=False,  # Its Eq. 1 judges D(x) and D(G(z)) alone.
    losses=(Adversarial(kind="minimax"), Content(weight=1)),  # Its Eq. 2
    optimizer=GradientDescent(learning_rate=1e-4),
    steps=50_000,
    flips=False,
    validate_every=2000,
)

PIX2PIX = Translation(
    size=(256, 256),
    jitter=30,
    generator=UNet(depth=8, kernel=4, dropout=0.5, norm="batch"),
    discriminator=PatchGan(norm="batch"),
    losses=(Adversarial(kind="log"), Content(weight=100)),
    optimizer=Adam(learning_rate=2e-4, beta1=0.5),
    schedule=LinearDecay(after=0.5),
    epochs=200,
    validate_every=2000,
)
