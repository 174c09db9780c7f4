package io.quire.control.discovery;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.SupportedVersions;
import io.quire.router.config.GivenUrl;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataTable;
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
        url.namesDatabase() ? List.of(url.database().name()) : new Dictionary(server).databases();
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
    List<String> tables = new ArrayList<>(new Dictionary(server).tablesIn(name));
    boolean isHome = tables.contains(MetadataTable.TABLES.toString());
    if (isHome) {
      server
          .rows(
              "SELECT table_name FROM "
                  + SqlBuilder.quoted(name)
                  + "."
                  + MetadataTable.TABLES
                  + " WHERE owns_shell")
          .forEach(row -> tables.remove(row.text(0)));
    }
    return new Place(
        url, url.sibling(name), url.namesDatabase(), tables.stream().sorted().toList(), isHome);
  }
}
