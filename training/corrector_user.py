"""A simulated user who corrects masks, and the samples of what the corrector saw meanwhile."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.prompts import slices_of
from segtool.core.resample import resize_ids, resize_plane
from segtool.interactive.backends.graph_cut import second_look, superpixel_estimate
from segtool.interactive.backends.volume import Volume
from segtool.interactive.context import Context
from segtool.interactive.corrections import joined_gain
from segtool.interactive.edges import refine_edges
from segtool.learn.unet import UNet
from segtool.refine.corrector import (
    OWN,
    RIVAL,
    Correction,
    View,
    error_around_prompt,
    view_on_prompt,
)
from segtool.workflows.strokes import simulated_scribbles
from training import protocols
from training.unet import CUE_STEPS, Sample

# The share of prompts that are the field's: one pixel, deepest in the largest error.
_USUAL_SHARE_OF_STEPS = 0.8
_USUAL_SHARE_OF_LOOKS = 0.3
# The share of looks through a window of twice the size.
_WIDENED_SHARE = 0.2
# The radii of the other clicks, in pixels.
_RADII = (0, 0, 2, 3, 5, 5)
# The share of those others that are strokes through an error, and through the whole true side.
_STROKE_SHARES = (0.12, 0.2)
# A second look counts as so many samples, since there are few of them.
_SECOND_LOOK_COPIES = 3


class User:
    """Corrects one object of an image. Without a network, the truth stands in for it."""

    def __init__(self, network: UNet | None, rng: Generator) -> None:
        self._network = network
        self._rng = rng
        self.samples: list[Sample] = []

    def first_mask(self, context: Context, truth: Array, k: int) -> Bools:
        """Return the first answer for class k. `truth` is coded like scribbles."""
        if context.features.image.is_volume:
            estimate = Volume(context.features, context.settings).estimate(context)
            return np.asarray(refine_edges(estimate, context).labels == k)
        estimate = superpixel_estimate(context)
        if view := second_look(estimate, context):
            seen = resize_ids(truth[slices_of(estimate.window.box)], view.correction.held.shape)
            cues = view.cues()
            self.samples += [_whole_sample(view, cues, seen, k)] * _SECOND_LOOK_COPIES
            if self._network is not None and self._rng.random() < 0.7:
                held = view.correction.held.copy()
                held[view.span] = resize_plane(self._network(cues), held[view.span].shape) > 0
                estimate = replace(
                    estimate, planes=np.float32([held == (k == 0), held == (k == 1)]) * 2
                )
        return np.asarray(refine_edges(estimate, context).labels == k)

    def correct(
        self,
        context: Context,
        truth: Array,
        k: int,
        mask: Bools,
        steps: int,
        strokes: Sequence[Array] = (),
    ) -> None:
        """Draw any strokes that were planned, and then correct what is wrong, for so many steps."""
        sides = np.where(truth == k + 1, 1, 2 * (truth > 0)).astype(np.uint8)
        scribbles = context.initial.scribbles
        marks = np.where(scribbles == k + 1, 1, 2 * (scribbles > 0)).astype(np.uint8)
        for step in range(steps):
            errors, count = ndimage.label(mask != (sides == 1))
            # Errors of the two sides that touch are two errors.
            errors = np.where(sides > 0, errors + (errors > 0) * mask * count, 0)
            if not errors.any():
                return
            predict = self._predictor(sides, errors, mask)
            if step < len(strokes):
                prompt = context.orientation.turn(strokes[step]) == sides
                prompt &= sides > 0
            else:
                # One prompt more is looked at and not made, since a sample is cheaper than a step.
                other = self._prompt_on_error(errors, sides, _USUAL_SHARE_OF_LOOKS)
                if correction := _correction(context, mask, marks, other, sides):
                    widening = int(self._rng.random() < _WIDENED_SHARE)
                    predict(view_on_prompt(correction, widening), is_needed=False)
                prompt = self._prompt_on_error(errors, sides, _USUAL_SHARE_OF_STEPS)
            if correction := _correction(context, mask, marks, prompt, sides):
                span, gain = joined_gain(correction, *error_around_prompt(correction, predict))
                mask = mask.copy()
                mask[span][gain] = correction.is_object
            marks = np.where(prompt, sides, marks)

    def _prompt_on_error(self, errors: Array, sides: Array, usual_share: float) -> Bools:
        """Return the field's usual click, or any prompt on any error: the larger, the likelier."""
        sizes = np.bincount(errors.ravel())[1:]
        is_usual = self._rng.random() < usual_share
        number = sizes.argmax() if is_usual else self._rng.choice(len(sizes), p=sizes / sizes.sum())
        return self._prompt_on(errors == number + 1, sides, is_usual)

    def _prompt_on(self, error: Bools, sides: Array, is_usual: bool) -> Bools:
        """Return the pixels of a click or a stroke. In a volume, it lies in one slice."""
        rng = self._rng
        prompt = np.zeros_like(error)
        z = ()
        if error.ndim == 3:
            areas = error.sum(axis=(1, 2))
            z = (areas.argmax() if is_usual else rng.choice(len(areas), p=areas / areas.sum()),)
        place = protocols.deepest_in(error[z])
        true_side = sides[z] == sides[z][place]
        kind = rng.random()
        if not is_usual and kind < sum(_STROKE_SHARES):
            area = error[z] if kind < _STROKE_SHARES[0] else true_side
            prompt[z] = simulated_scribbles(area.view(np.uint8), {1: 1}, rng) > 0
            return prompt
        if not is_usual:
            (box,) = ndimage.find_objects(error[z].view(np.uint8))
            depth = ndimage.distance_transform_edt(np.pad(error[z][box], 1))
            deep = np.argwhere(depth >= rng.uniform(0.1, 0.9) * depth.max())
            place = tuple(rng.choice(deep) - 1 + [side.start for side in box])
        radius = rng.choice(_RADII) if not is_usual or rng.random() < 0.25 else 0
        y, x = np.ogrid[: error.shape[-2], : error.shape[-1]]
        prompt[z] = ((y - place[0]) ** 2 + (x - place[1]) ** 2 <= radius**2) & true_side
        return prompt

    def _predictor(self, sides: Array, errors: Array, mask: Bools):
        """Return what predicts a view, and keeps it as a sample."""
        intersection = np.count_nonzero(mask & (sides == 1))
        union = np.count_nonzero((mask & (sides > 0)) | (sides == 1))

        def predict(view: View, is_needed: bool = True) -> Floats:
            correction = view.correction
            own_side = 1 if correction.is_object else 2
            right = np.isin(errors[view.span], np.unique(errors[*correction.contradicted.T]))
            right &= sides[view.span] == own_side
            wrong = (sides[view.span] == 3 - own_side) & ~correction.held[view.span]
            shares = view.averaged(np.array([right & ~correction.held[view.span], wrong]))
            cues = view.cues()
            cell = sides[view.span].size / shares[0].size
            areas = intersection / cell, union / cell
            self.samples.append(
                _sample(cues, shares, areas, correction.is_object, intersection / union)
            )
            if self._network is not None and is_needed:
                return self._network(cues)
            noise = resize_plane(
                self._rng.normal(0, 2.5, (6,) * cues[0].ndim).astype(np.float32), view.shape
            )
            return 5 * ndimage.uniform_filter(shares[0], 5) - 3 + noise

        return predict


def _correction(
    context: Context, mask: Bools, marks: Array, prompt: Bools, sides: Array
) -> Correction | None:
    """Return what a prompt asks for, unless it agrees with the mask."""
    is_object = bool((sides[prompt] == 1).any())
    held = mask if is_object else ~mask
    contradicted = np.argwhere(prompt & ~held)
    if not len(contradicted):
        return None
    codes = np.array([0, OWN, RIVAL] if is_object else [0, RIVAL, OWN], np.uint8)
    marks = codes[np.where(prompt, sides, marks)]
    features = context.features
    return Correction(
        features.pyramid, features.image.spacing, held, marks, contradicted, is_object
    )


def _whole_sample(view: View, cues: Floats, seen: Array, k: int) -> Sample:
    """Return the sample of a second look, in which the whole object is gained anew."""
    is_true = seen == k + 1
    held = view.correction.held
    shares = view.averaged(np.array([is_true, ~is_true & (seen > 0)])[:, *view.span])
    iou = (held & is_true).sum() / max(((held & (seen > 0)) | is_true).sum(), 1)
    cell = seen[view.span].size / shares[0].size
    return _sample(cues, shares, (0, is_true.sum() / cell), True, iou)


def _sample(
    cues: Floats, shares: Floats, areas: tuple[float, float], is_object: bool, iou: float
) -> Sample:
    small = np.rint(np.moveaxis(cues, 0, -1) * CUE_STEPS).astype(np.int8, order="C")
    return Sample(small, np.rint(255 * shares).astype(np.uint8), areas, is_object, float(iou))
