"""`maskwright operator`."""

import asyncio
import logging
from typing import Annotated

import typer

from maskwright.errors import StartupError


def operator(
    namespace: Annotated[
        str | None,
        typer.Option(
            envvar="MASKWRIGHT_NAMESPACE", help="The namespace to watch; by default the current one."
        ),
    ] = None,
    service_url: Annotated[
        str, typer.Option(envvar="MASKWRIGHT_SERVICE_URL", help="Where Tenants and OutputSchemas are sent.")
    ] = "http://127.0.0.1:8080",
    host: Annotated[
        str, typer.Option(envvar="MASKWRIGHT_HOST", help="The address for /metrics.")
    ] = "127.0.0.1",
    metrics_port: Annotated[
        int, typer.Option(envvar="MASKWRIGHT_METRICS_PORT", min=1, max=65535, help="The port for /metrics.")
    ] = 9464,
) -> None:
    """Reconcile StructuredModels, OutputSchemas and Tenants. Outside a cluster it uses KUBECONFIG."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from maskwright_operator.main import CannotStart, run
    from maskwright_operator.settings import Settings

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("maskwright_operator").setLevel(logging.INFO)
    try:
        settings = Settings(
            namespace=namespace, service_url=service_url, host=host, metrics_port=metrics_port
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise StartupError(f"MASKWRIGHT_{str(problem['loc'][0]).upper()}: {problem['msg']}") from error
    except SettingsError as error:
        raise StartupError(str(error)) from error
    try:
        asyncio.run(run(settings))
    except CannotStart as error:
        raise StartupError(str(error)) from error
