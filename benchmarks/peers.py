"""The model-free tools that segtool is measured against. Each maps (image, scribbles) to labels."""

import cv2
import numpy as np
from skimage import feature, future, segmentation
from sklearn.ensemble import RandomForestClassifier

from segtool.core.arrays import Array


def grabcut(image: Array, scribbles: Array) -> Array:
    """OpenCV's grabCut: 5 rounds, with unmarked pixels as probable background."""
    cv2.setRNGSeed(0)
    mask = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)[scribbles]
    cv2.grabCut(image, mask, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return 2 - (mask & 1)


def grabcut_from_box(image: Array, box: tuple[int, int, int, int]) -> Array:
    """The same from a box. It needs some pixels outside the box."""
    cv2.setRNGSeed(0)
    left, top = max(box[0], 1), max(box[1], 1)
    rectangle = left, top, box[2] - left, box[3] - top
    mask = np.zeros(image.shape[:2], np.uint8)
    cv2.grabCut(
        image, mask, rectangle, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_RECT
    )
    return 2 - (mask & 1)


def watershed(image: Array, scribbles: Array) -> Array:
    """OpenCV's watershed. Its dividing lines go to a class beside them."""
    flooded = cv2.watershed(image, scribbles.astype(np.int32)).clip(0).astype(np.uint8)
    return np.where(flooded > 0, flooded, cv2.dilate(flooded, np.ones((5, 5))).clip(1))


def random_walker(image: Array, scribbles: Array) -> Array:
    """scikit-image's random walker: beta 1000, solved directly."""
    return segmentation.random_walker(image / 255, scribbles, beta=1000, mode="bf", channel_axis=-1)


def forest(image: Array, scribbles: Array) -> Array:
    """The ilastik recipe: scikit-image's filter bank and 50 trees."""
    features = feature.multiscale_basic_features(
        image, edges=False, sigma_min=1, sigma_max=16, channel_axis=-1
    )
    trees = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0)
    return future.predict_segmenter(features, future.fit_segmenter(scribbles, features, trees))
