"""A data owner. Its columns never leave it: only the activations of its segment do."""

from typing import NamedTuple

import numpy as np

from engine import Party
from parties.psi.linkage import Linkage
from parties.psi.passes import Keys, link_rows
from parties.tables.encodings import Encoding
from parties.tables.features import Encoder
from parties.vertical.features import Features, encoder_for
from parties.vertical.network import MakeSegment, Matrix, Segment, output_width
from parties.vertical.noise import add_noise
from parties.vertical.plan import Rows, prediction_batches
from parties.vertical.receiving import digest_of, receive_gradient, receive_plan
from parties.weights import Weights


class TrainedSegment(NamedTuple):
    """What an owner has after training."""

    encoder: Encoder
    weights: Weights


async def training_owner(
    me: Party,
    features: Features,
    linkage: Linkage,
    make_segment: MakeSegment,
    noise: float = 0,
    else_ids: Keys = (),
) -> TrainedSegment:
    """Train one input segment, as the scientist directs."""
    shared = await link_rows(me, features.ids, else_ids, linkage)
    columns = features.take(np.fromiter(shared.values(), np.intp))
    with me.phase("plan"):
        plan = await receive_plan(me, len(shared))
        encoder = encoder_for(columns, plan.training)
        inputs = encoder.inputs(columns)
        segment = make_segment(inputs.shape[1], me.rng)
        await me.send("scientist", "width", output_width(segment, inputs))

    for epoch in range(plan.epochs):
        with me.phase("train"):
            for step in plan.steps(epoch):
                activations = segment.forward(inputs[step.rows], is_training=True)
                await me.send(
                    "scientist", f"activations {step.name}", add_noise(me, activations, noise)
                )
                gradient = await receive_gradient(me, f"gradient {step.name}", *activations.shape)
                segment.backward(gradient, step.learning_rate)
        with me.phase("evaluate"):
            await _send_activations(me, f"held out {epoch}", segment, inputs, plan.held_out, noise)
    return TrainedSegment(encoder, segment.weights())


async def predicting_owner(
    me: Party,
    features: Features,
    linkage: Linkage,
    make_segment: MakeSegment,
    encodings: list[Encoding],
    weights: Weights,
    noise: float = 0,
    else_ids: Keys = (),
) -> None:
    """Run a saved segment on the rows that all owners share."""
    shared = await link_rows(me, features.ids, else_ids, linkage)
    with me.phase("predict"):
        if me.name == linkage.members[0]:
            await me.send("scientist", "shared IDs", list(shared))
        else:
            await me.send("scientist", "shared IDs digest", digest_of(shared))
        inputs = Encoder(encodings).inputs(features.take(np.fromiter(shared.values(), np.intp)))
        segment = make_segment(inputs.shape[1], me.rng)
        segment.load(weights)
        await _send_activations(me, "new rows", segment, inputs, np.arange(len(shared)), noise)


async def _send_activations(
    me: Party, name: str, segment: Segment, inputs: Matrix, rows: Rows, noise: float
) -> None:
    for topic, batch in prediction_batches(name, rows):
        activations = segment.forward(inputs[batch], is_training=False)
        await me.send("scientist", topic, add_noise(me, activations, noise))
