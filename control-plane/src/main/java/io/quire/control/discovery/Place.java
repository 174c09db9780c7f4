package io.quire.control.discovery;

import io.quire.router.config.Database;
import io.quire.router.config.GivenUrl;
import java.util.List;

/**
 * A database that was looked at.
 *
 * @param named whether a URL named it, rather than only its server
 * @param tables its base tables, less the stubs that a gateway made there
 * @param isHome whether a gateway has used it as home
 */
record Place(GivenUrl url, Database database, boolean named, List<String> tables, boolean isHome) {
  String name() {
    return database.name();
  }

  @Override
  public String toString() {
    return name() + " on " + database.server();
  }
}
