"""The JSON API. It calls the same actions and access checks as the pages."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.operation import Operation
from ninja.security import HttpBearer

from citesift import __version__
from citesift.accounts.models import User, hash_secret
from citesift_site.api import benchmarks, citations, moves, reviews
from screening.core.exceptions import ActionError


class PersonalToken(HttpBearer):
    """The class name is the name of the security scheme in the OpenAPI description."""

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = User.objects.filter(tokens__digest=hash_secret(token), is_active=True).first()
        if user:
            request.user = user
        return user


class CiteSiftApi(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Return the released id, from which generated clients take their method names.

        Ninja's default includes the function's package, which has moved.
        """
        module_name = operation.view_func.__module__.rpartition(".")[2]
        return f"citesift_api_{module_name}_{operation.view_func.__name__}"


api = CiteSiftApi(
    title="CiteSift",
    version=__version__,
    description="Make a token under your name's menu, and send `Authorization: Bearer TOKEN`.",
    auth=PersonalToken(),
    docs_url=None,  # the interactive page would load scripts from elsewhere
    urls_namespace="api",
)
api.add_router("/reviews", reviews.router)
api.add_router("/reviews", citations.router)
api.add_router("/reviews", moves.router)
api.add_router("/benchmarks", benchmarks.router)


@api.exception_handler(ActionError)
def handle_action_error(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=422)


@api.exception_handler(PermissionDenied)
def handle_permission_denied(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=403)
