from gateway.operation import Feature

FEATURE = Feature()
