"""The MindSnap segmentation network."""
