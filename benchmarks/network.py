"""The segmentation network beside ONNX Runtime in float32, each in a process of its own."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from harness import Targets, start, timed

SCANS = (
    "freesurfer/aomic-0001/mri/orig.mgz",
    "ixi/sub-IXI175/anat/sub-IXI175_T1w.nii.gz",
    "traced/1125_brain.nii.gz",
)


def run(tool, path, threads):
    """The classes, the seconds, and the process's peak memory in GB."""
    from atrophia.imaging.network.mindsnap import classify_head, parse_weights, within_box
    from atrophia.io.images import read_volume
    from atrophia.io.weights import load_weights
    from atrophia.measures.labelling import conformed, pose_of

    network, scan = parse_weights(load_weights()), read_volume(path)
    image = within_box(conformed(scan, pose_of(scan)).data)
    if tool == "atrophia":
        classify_head(network, image)  # compiles
        classes, seconds = timed(classify_head, network, image)
    else:
        import onnxruntime
        from onnx_graph import serialise

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        graph = serialise(network, image.shape, staged="staged" in tool)
        session = onnxruntime.InferenceSession(graph, options)
        outputs, seconds = timed(session.run, None, {"image": image[None, None]})
        classes = outputs[0][0]
    return classes, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    arguments, targets = start(__doc__, threads=2), Targets()
    for scan in SCANS:
        runs = []
        for tool in ("atrophia", "ONNX Runtime", "ONNX Runtime, staged means"):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                runs.append(
                    pool.submit(run, tool, arguments.data / scan, arguments.threads).result()
                )
            print(f"{scan}, {tool}: {runs[-1][1]:.1f} s, {runs[-1][2]:.1f} GB")
        (classes, seconds, gigabytes), plain, staged = runs
        agreement = [
            100 * (classes == c)[(classes > 0) | (c > 0)].mean() for c, *_ in (plain, staged)
        ]
        print(f"agreement with the plain graph: {agreement[0]:.3f}%")
        targets.at_least("times ONNX Runtime", min(plain[1], staged[1]) / seconds, 2)
        targets.at_least("agreement with staged means, %", agreement[1], 99.5)
        targets.at_most("memory, GB", gigabytes, 4)
    targets.finish()
