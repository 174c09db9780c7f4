package io.quire.gateway.statement;

import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import java.util.Map;

/** What a statement may know of its gateway's other sessions. Any event loop may call it. */
public interface SessionDirectory {
  /** The clients' ids, by those of the connections to home that are reserved for them. */
  Map<Long, Long> pinned();

  /** Changes whenever a prepared statement's parameters may have got other types. */
  long schemaVersion(Catalog catalog);

  /** Equal variables, which other sessions may have too. */
  Variables common(Variables own);

  /** Notes that a client has changed a definition. */
  void noteDefinition();
}
