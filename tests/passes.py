"""Apart from `graphs`, which the GPU checks import on a machine without SciPy."""

from engine.probe.forward_pass import ForwardPass


def pass_of(network, data):
    return ForwardPass.of_model(network, network.graph, data, network.settings)
