package io.quire.control.foreignkey;

import io.quire.protocol.error.DdlErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.ddl.AlterAction;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.router.metadata.ShownColumn;
import io.quire.router.schema.ForeignKey;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Refuses a new foreign key if a row of its table has no parent. Calls block. */
record OrphanCheck(ForeignKey key, String database, DdlClient client) {
  /**
   * Judges the rows before an ALTER TABLE, as they will be after it.
   *
   * @param before the names of the table's columns
   */
  void before(Ddl.AlterTable alter, List<String> before, List<ShownColumn> after) {
    if (client.number("SELECT 1 FROM " + SqlBuilder.quoted(key.child()) + " LIMIT 1") == 0) {
      return;
    }
    UnaryOperator<String> child = column -> value("c", column, alter, before, after);
    if (key.childColumns().stream().map(child).noneMatch("NULL"::equals)) {
      run(
          child,
          key.parent().equals(key.child())
              ? column -> value("p", column, alter, before, after)
              : column -> "p." + SqlBuilder.quoted(column));
    }
  }

  /** Judges the rows as they are. */
  void now() {
    run(column -> "c." + SqlBuilder.quoted(column), column -> "p." + SqlBuilder.quoted(column));
  }

  private void run(UnaryOperator<String> child, UnaryOperator<String> parent) {
    List<String> filled = new ArrayList<>();
    List<String> equal = new ArrayList<>();
    for (int i = 0; i < key.childColumns().size(); i++) {
      String value = child.apply(key.childColumns().get(i));
      filled.add(value + " IS NOT NULL");
      equal.add(parent.apply(key.parentColumns().get(i)) + " = " + value);
    }
    String query =
        "SELECT 1 FROM %s c WHERE %s AND NOT EXISTS (SELECT 1 FROM %s p WHERE %s) LIMIT 1"
            .formatted(
                SqlBuilder.quoted(key.child()),
                String.join(" AND ", filled),
                SqlBuilder.quoted(key.parent()),
                String.join(" AND ", equal));
    if (client.number(query) != 0) {
      throw DdlErrors.existingOrphan(database, key.child(), key.definition());
    }
  }

  /** An expression for what a column will hold. */
  private static String value(
      String alias,
      String column,
      Ddl.AlterTable alter,
      List<String> before,
      List<ShownColumn> after) {
    boolean retired =
        alter.actions(AlterAction.DropColumn.class).stream()
            .anyMatch(drop -> drop.column().equalsIgnoreCase(column));
    for (AlterAction.RenameColumn rename : alter.actions(AlterAction.RenameColumn.class)) {
      if (rename.to().equalsIgnoreCase(column)) {
        return alias + "." + SqlBuilder.quoted(rename.from());
      }
      retired |= rename.from().equalsIgnoreCase(column);
    }
    if (!retired && before.stream().anyMatch(column::equalsIgnoreCase)) {
      return alias + "." + SqlBuilder.quoted(column);
    }
    return initialValue(
        after.stream()
            .filter(each -> each.name().equalsIgnoreCase(column))
            .findFirst()
            .orElseThrow());
  }

  private static String initialValue(ShownColumn column) {
    String given = column.defaultValue();
    if (column.extra().isEmpty()) {
      if (given == null && column.nullable()) {
        return "NULL";
      } else if (column.type().matches("(tiny|small|medium|big)?int\\b.*")) {
        return given == null ? "0" : given;
      } else if (column.type().matches("(var)?char\\b.*")) {
        return SqlBuilder.literal(given == null ? "" : given);
      }
    }
    throw Errors.unsupported(
        "adding the column " + column.name() + " and its foreign key at once",
        "Add the column first.");
  }
}
