package io.quire.control.discovery;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.SupportedVersions;
import io.quire.router.config.GivenUrl;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the databases behind the URLs. It takes each once, however its server is spelled. */
final class Places {
  private static final Set<String> SYSTEM =
      Set.of("information_schema", "performance_schema", "mysql", "sys");
  private static final String REGISTRY = OwnNames.PREFIX + "_tables";

  private final AdminConnections connections;
  private final Map<List<String>, Place> found = new LinkedHashMap<>();
  private final Set<String> remarks = new LinkedHashSet<>();
  private @Nullable String firstVersion;

  Places(AdminConnections connections) {
    this.connections = connections;
  }

  List<Place> at(GivenUrl url) {
    AdminConnection server = connections.to(url.database());
    AdminConnection.Row about =
        server
            .rows(
                "SELECT @@version, CONCAT_WS(' ', @@hostname, @@port, @@datadir, @@server_id), IF(@@read_only, 1, 0)")
            .get(0);
    firstVersion = Objects.requireNonNullElse(firstVersion, about.text(0));
    String flaw = SupportedVersions.flaw(about.text(0), firstVersion);
    if (flaw != null) {
      throw Errors.unsupported("the server at " + url.database().server(), flaw);
    }
    if (about.number(2) != 0) {
      remarks.add(
          url.database().server()
              + " is read-only. If it is a replica, name its source instead before you write.");
    }
    List<String> names =
        url.namesDatabase()
            ? List.of(url.database().name())
            : server.rows("SHOW DATABASES").stream()
                .map(row -> row.text(0))
                .filter(name -> !SYSTEM.contains(name))
                .toList();
    return names.stream()
        .map(
            name ->
                found.computeIfAbsent(List.of(about.text(1), name), key -> read(server, url, name)))
        .toList();
  }

  List<String> remarks() {
    return List.copyOf(remarks);
  }

  private static Place read(AdminConnection server, GivenUrl url, String name) {
    List<String> tables = new ArrayList<>();
    server
        .rows(
            "SELECT table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE' AND table_schema = "
                + SqlBuilder.literal(name))
        .forEach(row -> tables.add(row.text(0)));
    boolean isHome = tables.contains(REGISTRY);
    if (isHome) {
      server
          .rows(
              "SELECT table_name FROM "
                  + SqlBuilder.quoted(name)
                  + "."
                  + REGISTRY
                  + " WHERE owns_shell")
          .forEach(row -> tables.remove(row.text(0)));
    }
    return new Place(
        url, url.sibling(name), url.namesDatabase(), tables.stream().sorted().toList(), isHome);
  }
}
