package io.quire.router.discovery;

import io.quire.router.sql.SqlBuilder;

/** One real table of a family. */
record Member(Place place, String table, NumberedName name) {
  String sql() {
    return SqlBuilder.quoted(place.name()) + "." + SqlBuilder.quoted(table);
  }

  @Override
  public String toString() {
    return place.name() + "." + table;
  }
}
