"""MindSnap as an ONNX graph, for the runtimes that it is compared with."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from atrophia.imaging.network.mindsnap import EPSILON


def serialise(network, shape, staged=False):
    """With `staged`, means are taken an axis at a time, which is more exact.

    ONNX Runtime's InstanceNormalization adds up all 16.8 million voxels in float32.
    """
    nodes, constants = [], []

    def add(operation, *inputs, **attributes):
        names = []
        for each in inputs:
            if not isinstance(each, str):
                constants.append(
                    numpy_helper.from_array(np.array(each), f"constant{len(constants)}")
                )
            names.append(each if isinstance(each, str) else constants[-1].name)
        nodes.append(helper.make_node(operation, names, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def mean(value):
        for axis in (4, 3, 2):
            value = add("ReduceMean", value, [axis])
        return value

    def normalise(value, layer):
        if not staged:
            return add("InstanceNormalization", value, layer.scale, layer.bias, epsilon=EPSILON)
        scale, bias = (each.reshape(-1, 1, 1, 1) for each in (layer.scale, layer.bias))
        centred = add("Sub", value, mean(value))
        spread = add("Sqrt", add("Add", mean(add("Mul", centred, centred)), np.float32(EPSILON)))
        return add("Add", add("Mul", centred, add("Div", scale, spread)), bias)

    value = "image"
    for layer in network.layers:
        kernel, d = layer.kernel.transpose(4, 3, 0, 1, 2), layer.dilation
        value = add("Conv", value, kernel, dilations=[d] * 3, pads=[d] * 6)
        value = add("Gelu", normalise(value, layer), approximate="tanh")
    value = add("Conv", value, network.head[:-1].T[..., None, None, None], network.head[-1])
    value = add("ArgMax", value, axis=1, keepdims=0)
    graph = helper.make_graph(
        nodes,
        "mindsnap",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 1, *shape])],
        [helper.make_tensor_value_info(value, TensorProto.INT64, [1, *shape])],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    return model.SerializeToString()
