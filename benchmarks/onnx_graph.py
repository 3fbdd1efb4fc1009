"""MindSnap as an ONNX graph, for the runtimes that it is compared with."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from atrophia.imaging.network.mindsnap import EPSILON


def serialise(network, shape):
    nodes, constants = [], []

    def add(operation, source, *arrays, **attributes):
        names = [f"constant{len(constants) + i}" for i in range(len(arrays))]
        for name, array in zip(names, arrays, strict=True):
            constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        result = f"value{len(nodes)}"
        nodes.append(helper.make_node(operation, [source, *names], [result], **attributes))
        return result

    value = "image"
    for layer in network.layers:
        kernel, d = layer.kernel.transpose(4, 3, 0, 1, 2), layer.dilation
        value = add("Conv", value, kernel, dilations=[d] * 3, pads=[d] * 6)
        value = add("InstanceNormalization", value, layer.scale, layer.bias, epsilon=EPSILON)
        value = add("Gelu", value, approximate="tanh")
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
