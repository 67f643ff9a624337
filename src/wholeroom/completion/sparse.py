"""Close the gaps between the points of sparse depth, such as a LiDAR scan's, so that it has surfaces."""

import cv2
import numpy as np


def densified(depth: np.ndarray) -> np.ndarray:
    """Depth (H, W) with small gaps taken from the nearest point. Dense depth and true holes stay."""
    measured = (depth > 0).astype(np.uint8)
    if cv2.countNonZero(cv2.erode(measured, np.ones((3, 3), np.uint8))) > 0.3 * cv2.countNonZero(measured):
        return depth
    distance, nearest = cv2.distanceTransformWithLabels(
        1 - measured, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    # Gaps are the pixels near a point; a share of the image's width tells them from holes.
    gaps = distance[(distance > 0) & (distance < 0.02 * depth.shape[1])]
    reach = 3 * np.median(gaps) if len(gaps) else 0
    return np.where(distance <= reach, depth[measured > 0][nearest.astype(int) - 1], np.float32(0))
