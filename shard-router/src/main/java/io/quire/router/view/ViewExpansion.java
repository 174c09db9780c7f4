package io.quire.router.view;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.protocol.statement.QualifiedColumn;
import io.quire.protocol.statement.TableUses;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A statement in which each view of sharded tables is replaced by its query: merged into the SELECT
 * around it where {@link ViewMerge} can, and otherwise as a derived table.
 *
 * @param collation the {@code collation_connection} under which it must run
 * @param merged whether no view has become a derived table
 */
public record ViewExpansion(Tokens text, String collation, boolean merged) {
  private static final int MOST_VIEWS = 500;
  private static final int MOST_ADDED_BYTES = 1 << 22;

  /**
   * Takes a statement that home has accepted.
   *
   * @param mayBeTemporary whether the client may have a temporary table of a name
   */
  public static ViewExpansion of(
      Tokens written, Catalog catalog, Variables session, Predicate<String> mayBeTemporary) {
    ViewCollation collation = ViewCollation.of(written, catalog, session);
    Tokens text = withoutShorthands(collation.protectStrings(written), catalog);
    boolean merged = true;
    int count = 0;
    for (TableName name = firstView(text, catalog); name != null; name = firstView(text, catalog)) {
      if (++count > MOST_VIEWS || text.sql().length - written.sql().length > MOST_ADDED_BYTES) {
        throw Errors.overLimit(
            "%s views or %s bytes of their queries in a statement"
                .formatted(MOST_VIEWS, MOST_ADDED_BYTES),
            "Split it up.");
      }
      ViewDefinition view = requireNonNull(catalog.view(name));
      requireNotHidden(view, mayBeTemporary);
      // A WITH clause around the view must not capture its tables.
      String database =
          text.queries().commonTables().isEmpty() ? null : catalog.map().home().name();
      Tokens query =
          withoutShorthands(view.queryIn(text.dialect(), database, collation::carries), catalog);
      Tokens write = ViewWrite.of(text, name, view, query);
      if (write != null) {
        text = write;
        continue;
      }
      ViewReference reference = ViewReference.find(text, name, view, query);
      Tokens next = ViewMerge.of(reference, catalog);
      merged &= next != null;
      text = next != null ? next : reference.asDerivedTable();
    }
    return new ViewExpansion(text, collation.name(), merged);
  }

  /** Whether a statement names any such view. */
  public static boolean appliesTo(Tokens text, Catalog catalog) {
    return catalog.hasView(text.facts().tables()) && firstView(text, catalog) != null;
  }

  private static @Nullable TableName firstView(Tokens text, Catalog catalog) {
    return TableUses.stored(text).stream()
        .filter(table -> catalog.view(table) != null)
        .findFirst()
        .orElse(null);
  }

  /** Gives {@code TABLE v} a SELECT, and takes the database from {@code db.v.column}. */
  private static Tokens withoutShorthands(Tokens text, Catalog catalog) {
    Map<Span, String> replacements = new HashMap<>();
    text.queries().tableQueries().forEach(keyword -> replacements.put(keyword, "SELECT * FROM"));
    for (QualifiedColumn column : QualifiedColumn.in(text)) {
      if (catalog.isHome(column.database())) {
        replacements.put(column.prefix(), "");
      }
    }
    return Substitution.apply(text, replacements);
  }

  /** In MySQL a temporary table hides a view, but not a table inside one. */
  private static void requireNotHidden(ViewDefinition view, Predicate<String> mayBeTemporary) {
    if (mayBeTemporary.test(view.name())
        || view.tables().stream().map(TableName::name).anyMatch(mayBeTemporary)) {
      throw Errors.unsupported(
          "the view "
              + view.name()
              + " while a temporary table may have its name, or that of one of its tables",
          "Drop the temporary table.");
    }
  }
}
