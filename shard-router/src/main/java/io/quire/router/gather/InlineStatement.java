package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Variables;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Home's statement with the gathered rows in its own text. Each temporary table gives way to a
 * derived table that has its columns, types and order.
 */
final class InlineStatement {
  private static final int DEPRECATED_COLLATION = 3778;

  private final Tokens tokens;
  private final Map<String, TempTable> byName = new HashMap<>();

  private final List<Span> comparedSets;

  /**
   * The subqueries that may become semi-joins. MySQL may drop the duplicates of such a join by the
   * ids of the outer rows, and a JSON_TABLE that is filled again gives its rows new ids.
   */
  private final List<Span> semiJoins;

  /** The aliases by which the statement reads the numbers of rows, and the empty one for none. */
  private final Set<String> numbered = new HashSet<>();

  /** Takes the statement on the temporary tables. */
  InlineStatement(Tokens tokens, Collection<TempTable> tempTables) {
    this.tokens = tokens;
    tempTables.forEach(table -> byName.put(table.name(), table));
    this.comparedSets = new Expression(tokens, tokens.all()).comparedSets();
    this.semiJoins = new ArrayList<>(comparedSets);
    tokens.queries().blocks().stream()
        .filter(QueryBlock::isUnderExists)
        .forEach(block -> semiJoins.add(block.span()));
    if (tokens.facts().mentions(TempTable.ROW::equals)) {
      new Expression(tokens, tokens.all())
          .names().stream()
              .map(Expression.Use::column)
              .filter(name -> name.name().equals(TempTable.ROW))
              .forEach(name -> numbered.add(name.table() == null ? "" : name.table()));
    }
  }

  /** Whether the statement and its columns' types allow it. Some values may yet not. */
  boolean isPossible(Execution execution, boolean readsPlain) {
    Variables session = execution.settings().variables();
    return comparedSets.stream()
            .allMatch(set -> becomesJoin(set) || !(readsPlain || readsDerived(set)))
        && comparedSets.stream().noneMatch(this::needsRowIds)
        && !execution.catalog().facts().isMariaDb()
        // MySQL refuses a path that is a binary string.
        && !"binary".equals(session.inForce("collation_connection"))
        && byName.values().stream()
            .flatMap(table -> table.slots().stream())
            .allMatch(slot -> !slot.mustFit() && InlineValues.canCarry(slot.column(), session))
        && (!namesDeprecatedCharset() || canTellOwnWarnings(session))
        && tokens.queries().blocks().stream().allMatch(this::canHideColumns);
  }

  /** Whether the statement may read the numbers of a table's rows, which no real table has. */
  boolean readsNumbersOf(TempTable table) {
    return !numbered.isEmpty()
        && tokens.queries().blocks().stream()
            .flatMap(block -> block.from().tables().stream())
            .filter(reference -> table.equals(tableOf(reference)))
            .anyMatch(
                reference ->
                    numbered.contains("")
                        || numbered.stream().anyMatch(reference.alias()::equalsIgnoreCase));
  }

  /**
   * Writes the statement.
   *
   * @param inPlace by their names, the temporary tables that give way to a table reference
   */
  Tokens with(GatheredRows rows, Map<String, String> inPlace) {
    Map<Span, String> replacements = new HashMap<>();
    for (QueryBlock block : tokens.queries().blocks()) {
      for (From.Table reference : block.from().tables()) {
        TempTable table = tableOf(reference);
        if (table != null) {
          String real = inPlace.get(table.name());
          replacements.put(
              reference.span(),
              real != null
                  ? real
                  : QueryBlocks.aliased(
                      derived(
                          table,
                          rows.loaderOf(table).heldRows(table),
                          isBare(block, reference, table, rows)),
                      reference));
        }
      }
      if (block.from().tables().stream().anyMatch(this::hasHiddenColumns)) {
        block.items().stream()
            .filter(SelectItem::isStar)
            .forEach(star -> expand(star, block, replacements));
      }
    }
    return Lexer.lex(
        new SqlBuilder(tokens).add(tokens.all(), replacements).build(), tokens.dialect());
  }

  /** Takes away the warnings that only the derived tables' definitions raised. */
  Ok withoutOwnWarnings(Ok ok, Diagnostics left) {
    int own =
        namesDeprecatedCharset() ? left.dropWarnings(code -> code == DEPRECATED_COLLATION) : 0;
    return own == 0
        ? ok
        : new Ok(
            ok.affectedRows(),
            ok.insertId(),
            ok.status(),
            ok.warnings() - own,
            ok.info().replaceFirst("\\d+$", Integer.toString(ok.warnings() - own)));
  }

  private boolean namesDeprecatedCharset() {
    return byName.values().stream()
        .flatMap(table -> table.slots().stream())
        .anyMatch(
            slot -> {
              Collation collation = slot.column().collation();
              return collation != null
                  && collation.characterSet().equals(InlineValues.DEPRECATED_CHARSET);
            });
  }

  /** Home must list them all, and the client's own text must not be able to raise the same. */
  private boolean canTellOwnWarnings(Variables variables) {
    String listed = variables.inForce("max_error_count");
    return (listed == null || Long.parseLong(listed) >= Diagnostics.MOST_KEPT)
        && byName.values().stream().mapToInt(table -> table.slots().size()).sum()
            < Diagnostics.MOST_KEPT / 2
        && !new String(tokens.sql(), ISO_8859_1).toLowerCase(Locale.ROOT).contains("utf8");
  }

  /**
   * A derived table has no invisible columns and no database, so some stars must be spelled out.
   */
  private boolean canHideColumns(QueryBlock block) {
    List<From.Table> references = block.from().tables();
    boolean merges =
        block.from().natural()
            || (references.stream().anyMatch(each -> !each.using().isEmpty())
                && block.items().stream().anyMatch(item -> item.expression().isStar()));
    return !(merges && references.stream().anyMatch(this::hasHiddenColumns))
        && block.items().stream().noneMatch(item -> item.isStar() && item.whole().size() > 3);
  }

  private void expand(SelectItem star, QueryBlock block, Map<Span, String> replacements) {
    String wanted = star.starTable();
    List<From.Table> references = block.from().tables();
    // Where names ignore case, no two aliases differ only by that.
    boolean exact = references.stream().anyMatch(each -> each.alias().equals(wanted));
    List<String> columns = new ArrayList<>();
    for (From.Table reference : references) {
      if (wanted == null
          || (exact
              ? wanted.equals(reference.alias())
              : wanted.equalsIgnoreCase(reference.alias()))) {
        String alias = SqlBuilder.quoted(reference.alias()) + ".";
        TempTable table = tableOf(reference);
        if (table == null) {
          columns.add(alias + "*");
        } else {
          table.columns().stream()
              .filter(column -> !column.isInvisible())
              .forEach(column -> columns.add(alias + SqlBuilder.quoted(column.name())));
        }
      }
    }
    if (!columns.isEmpty()) {
      replacements.put(star.whole(), " " + String.join(", ", columns) + " ");
    }
  }

  private boolean hasHiddenColumns(From.Table reference) {
    TempTable table = tableOf(reference);
    return table != null
        && (hasNumbers(table) || table.columns().stream().anyMatch(Column::isInvisible));
  }

  /** A derived table needs some column. */
  private boolean hasNumbers(TempTable table) {
    return readsNumbersOf(table) || table.slots().isEmpty();
  }

  private @Nullable TempTable tableOf(From.Table reference) {
    TableName name = reference.name();
    return name == null ? null : byName.get(name.name());
  }

  /**
   * Whether a JSON_TABLE stands by itself. Otherwise it is put in a derived table with a LIMIT,
   * which MySQL stores once, sorts and indexes. Such an index would change the order of the table
   * that leads the outermost join. And MySQL 8.4 drops the WHERE clause of an IN subquery that uses
   * one.
   */
  private boolean isBare(
      QueryBlock block, From.Table reference, TempTable table, GatheredRows rows) {
    boolean leads =
        block.span().equals(tokens.all())
            && !reference.outer()
            && rows.cameFirst(table)
            && semiJoins.isEmpty();
    return (leads && hasIntegerKey(table))
        || comparedSets.stream().anyMatch(set -> set.contains(reference.span()));
  }

  /** Whether a table that it reads, which must stand by itself, may be outside a semi-join. */
  private boolean needsRowIds(Span set) {
    return !tokens.queries().commonTables().isEmpty()
        || semiJoins.stream().anyMatch(other -> !other.equals(set) && set.contains(other));
  }

  /** Any other subquery may be run for each row of a large table, and fill its JSON_TABLE anew. */
  private boolean becomesJoin(Span set) {
    return tokens.queries().blocks().stream()
        .flatMap(block -> block.where().conjuncts().stream())
        .map(Expression::comparison)
        .anyMatch(
            test ->
                test != null
                    && test.operator() == Comparison.Operator.IN
                    && test.right().span().equals(set));
  }

  /** Where it runs such a subquery for each row, MySQL 8.4 drops its WHERE clause. */
  private boolean readsDerived(Span set) {
    return tokens.queries().blocks().stream()
        .filter(block -> set.contains(block.span()))
        .flatMap(block -> block.from().tables().stream())
        .anyMatch(reference -> reference.name() == null);
  }

  private static boolean hasIntegerKey(TempTable table) {
    return table.order().stream().allMatch(column -> column.kind() == TypeKind.INTEGER);
  }

  private String derived(TempTable table, List<List<String>> rows, boolean bare) {
    boolean withNumbers = hasNumbers(table);
    List<Column> columns = new ArrayList<>(table.columns());
    if (withNumbers) {
      columns.add(0, Staging.ROW_NUMBER);
    }
    StringJoiner definitions = new StringJoiner(", ");
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      definitions.add(
          SqlBuilder.quoted(column.name())
              + " "
              + InlineValues.type(column)
              + " PATH '$["
              + i
              + "]' ERROR ON ERROR");
    }
    String values =
        (bare && hasIntegerKey(table) ? rows.stream().sorted(byKey(table)) : rows.stream())
            .map(row -> String.join(",", withNumbers ? row : row.subList(1, row.size())))
            .map(row -> "JSON_ARRAY(" + row + ")")
            .collect(joining(","));
    String function =
        "JSON_TABLE(JSON_ARRAY(" + values + "), '$[*]' COLUMNS (" + definitions + "))";
    return bare
        ? function
        : "(SELECT * FROM "
            + function
            + " AS "
            + table.name()
            + (table.order().isEmpty() ? "" : " ORDER BY " + RowCopier.names(table.order()))
            + " LIMIT "
            + Integer.MAX_VALUE
            + ")";
  }

  private static Comparator<List<String>> byKey(TempTable table) {
    Comparator<List<String>> order = Comparator.comparingInt(row -> 0);
    for (Column column : table.order()) {
      int position = 1 + table.columns().indexOf(column);
      order = order.thenComparing(row -> new BigInteger(row.get(position)));
    }
    return order;
  }
}
