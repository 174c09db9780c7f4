package io.quire.control.discovery;

import io.quire.protocol.sql.SqlBuilder;

/** One real table of a family. */
record FamilyMember(Place place, String table, NumberedName name) {
  String sql() {
    return SqlBuilder.quoted(place.name()) + "." + SqlBuilder.quoted(table);
  }

  @Override
  public String toString() {
    return place.name() + "." + table;
  }
}
