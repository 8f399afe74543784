"""`maskwright serve`."""

from maskwright.cli.options import (
    DatabaseUrl,
    DataDir,
    Engines,
    Host,
    MetricsPort,
    Port,
    ValkeyUrl,
    settings_from,
)


def serve(
    engine: Engines = None,
    host: Host = None,
    port: Port = None,
    metrics_port: MetricsPort = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    valkey_url: ValkeyUrl = None,
) -> None:
    """Run the service alone, in front of running engines."""
    settings = settings_from(
        engine=engine,
        host=host,
        port=port,
        metrics_port=metrics_port,
        data_dir=data_dir,
        database_url=database_url,
        valkey_url=valkey_url,
    )

    import uvloop

    from maskwright import app

    uvloop.run(app.serve(settings))
