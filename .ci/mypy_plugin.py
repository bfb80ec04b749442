"""A mypy plugin that infers each nested argument of a NumPy call once, and not once per overload.

NumPy's ufuncs and operators have up to 80 overloads, and mypy infers an argument again for each, so
its time grows exponentially with nesting (python/mypy#14718). Here an argument gets the type that
it would have if it were first assigned to a variable. Every expression is still checked.
"""

from collections.abc import Callable

from mypy import nodes
from mypy.plugin import FunctionSigContext, MethodSigContext, Plugin
from mypy.types import FunctionLike

type Context = FunctionSigContext | MethodSigContext

# Literals and lambdas are absent, because their types depend on the parameter's.
COMPUTED_EXPRESSIONS = (
    nodes.CallExpr,
    nodes.ComparisonExpr,
    nodes.IndexExpr,
    nodes.ListComprehension,
    nodes.OpExpr,
    nodes.UnaryExpr,
)


def create_hook(fullname: str) -> Callable[[Context], FunctionLike] | None:
    """Return the hook for one call. mypy runs it for each overload."""
    inferred: set[nodes.Expression] = set()

    def infer_arguments(context: Context) -> FunctionLike:
        overrides = context.api.expr_checker.type_overrides
        arguments = [argument for group in context.args for argument in group]
        for argument in arguments:
            if isinstance(argument, nodes.ListExpr | nodes.TupleExpr):
                arguments += argument.items
            elif isinstance(argument, COMPUTED_EXPRESSIONS) and argument not in inferred:
                inferred.add(argument)
                overrides.pop(argument, None)  # from an earlier pass over a loop
                overrides[argument] = context.api.get_expression_type(argument)
        return context.default_signature

    return infer_arguments if fullname.startswith("numpy.") else None


class NumPyPlugin(Plugin):
    get_function_signature_hook = get_method_signature_hook = staticmethod(create_hook)


def plugin(version: str) -> type[Plugin]:
    return NumPyPlugin
