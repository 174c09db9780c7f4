package io.quire.gateway.cli;

import static java.util.Objects.requireNonNull;

import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import io.vertx.core.Vertx;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A command that works on a shard map. */
abstract class MapCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "MAP", description = "The shard map, a YAML file.")
  @Nullable Path file;

  @Spec @Nullable CommandSpec spec;

  ShardMap readMap() {
    return MapReader.read(
        requireNonNull(file), Quire.environmentOf(requireNonNull(spec)), forcesReadOnly());
  }

  boolean forcesReadOnly() {
    return false;
  }

  void print(String line) {
    requireNonNull(spec).commandLine().getOut().println(line);
  }

  /** Runs work over connections to the map's servers, and gives its exit code. */
  static int connected(ToIntFunction<AdminConnections> work) {
    Vertx vertx = Vertx.vertx();
    try (AdminConnections connections = new AdminConnections(vertx)) {
      return work.applyAsInt(connections);
    } finally {
      vertx.close().await();
    }
  }
}
