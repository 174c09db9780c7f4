package io.quire.router.broadcast;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A write that leaves equal tables equal, given the same clock and the ids that home generated.
 *
 * @param update the statement, if it is an UPDATE
 * @param numbering null unless every row leaves its id to the table
 */
public record Replay(
    Tokens tokens, TableName table, @Nullable Dml update, @Nullable Numbering numbering) {
  /** What may stand before a bracket: keywords, types, and functions of their arguments alone. */
  private static final Set<String> STEADY =
      Set.of(
          ("VALUES VALUE ROW WHERE AND OR XOR NOT IN BETWEEN LIKE CASE WHEN THEN ELSE BY INTERVAL DIV MOD DEFAULT"
                  + " CAST CONVERT BINARY CHAR DECIMAL DATETIME IF IFNULL NULLIF COALESCE ISNULL GREATEST LEAST"
                  + " ABS SIGN CEIL CEILING FLOOR ROUND TRUNCATE CONCAT CONCAT_WS LOWER UPPER LEFT RIGHT SUBSTR SUBSTRING"
                  + " SUBSTRING_INDEX TRIM LTRIM RTRIM LPAD RPAD REPEAT REPLACE REVERSE LENGTH CHAR_LENGTH LOCATE INSTR"
                  + " ELT FIELD FIND_IN_SET HEX UNHEX MD5 SHA1 SHA2 CRC32 TO_BASE64 FROM_BASE64 UUID_TO_BIN BIN_TO_UUID"
                  + " DATE TIME TIMESTAMP YEAR MONTH DAY HOUR MINUTE SECOND DATE_ADD DATE_SUB ADDDATE SUBDATE DATEDIFF"
                  + " TIMESTAMPADD TIMESTAMPDIFF DATE_FORMAT STR_TO_DATE FROM_UNIXTIME JSON_OBJECT JSON_ARRAY JSON_SET"
                  + " JSON_INSERT JSON_REPLACE JSON_REMOVE JSON_EXTRACT JSON_UNQUOTE JSON_MERGE_PATCH JSON_ARRAY_APPEND"
                  + " JSON_CONTAINS POINT ST_GEOMFROMTEXT")
              .split(" "));

  private static final Pattern EXPLICIT_ID = Pattern.compile("'?-?[1-9]\\d*'?");

  /**
   * Where an INSERT takes the generated ids.
   *
   * @param slots for each row, what its id replaces
   * @param prefix what goes before each id
   * @param others what else the statement needs then
   */
  public record Numbering(
      List<Span> slots, String prefix, Map<Span, String> others, boolean ignore) {}

  /** Null if copies could come to differ. */
  public static @Nullable Replay of(Modification statement, ShardedTable table) {
    if (statement instanceof Insert insert) {
      return ofInsert(insert, table);
    }
    Dml change = (Dml) statement;
    Tokens tokens = change.tokens();
    // Which rows these pick or skip depends on the order in which a server comes upon them.
    boolean ordered = change.limit() != null || tokens.facts().hasIgnore();
    return ordered || !isSteady(tokens, tokens.all().after(change.table().span()), table)
        ? null
        : new Replay(tokens, change.table(), change.deletes() ? null : change, null);
  }

  private static @Nullable Replay ofInsert(Insert insert, ShardedTable table) {
    Tokens tokens = insert.tokens();
    List<String> named =
        Objects.requireNonNullElseGet(
            insert.columns(),
            () -> table.schema().visibleColumns().stream().map(Column::name).toList());
    boolean complete =
        IntStream.range(0, insert.rows().size())
            .allMatch(row -> insert.values(row).size() == named.size());
    if (!complete
        || table.unsteadyDefaults().stream().anyMatch(column -> indexOf(column, named) < 0)
        || !isSteady(tokens, insert.rows().get(0).through(tokens.all()), table)) {
      return null;
    }
    Column id = table.autoIncrement();
    int place = id == null ? -1 : indexOf(id.name(), named);
    List<Expression> ids = new ArrayList<>();
    for (int row = 0; place >= 0 && row < insert.rows().size(); row++) {
      ids.add(insert.values(row).get(place));
    }
    if (id == null || (place >= 0 && ids.stream().allMatch(Replay::isExplicit))) {
      return new Replay(tokens, insert.table(), null, null);
    }
    Numbering numbering = numbering(insert, id, ids);
    return numbering == null ? null : new Replay(tokens, insert.table(), null, numbering);
  }

  /** The reply tells each row's id only if they are all generated and all new rows. */
  private static @Nullable Numbering numbering(Insert insert, Column id, List<Expression> given) {
    boolean readsId =
        IntStream.range(0, insert.rows().size())
            .mapToObj(insert::values)
            .flatMap(List::stream)
            .flatMap(value -> value.names().stream())
            .anyMatch(use -> id.isNamed(use.column().name()));
    if (id.kind() != TypeKind.INTEGER
        || insert.replaces()
        || !insert.tail().isEmpty()
        || readsId
        || !given.stream()
            .map(Expression::literal)
            .allMatch(value -> value != null && value.kind() == Literal.Kind.NULL)) {
      return null;
    }
    if (!given.isEmpty()) {
      return new Numbering(
          given.stream().map(Expression::span).toList(), " ", Map.of(), insert.ignore());
    }
    String name = SqlBuilder.quoted(id.name());
    List<Span> ends = insert.rows().stream().map(Span::end).toList();
    if (!insert.assignments().isEmpty()) {
      return new Numbering(ends, ", " + name + " = ", Map.of(), insert.ignore());
    }
    return insert.columns() == null
        ? null
        : new Numbering(
            ends, ", ", Map.of(insert.columnList().end(), ", " + name), insert.ignore());
  }

  private static boolean isExplicit(Expression value) {
    return value.isAtom() && EXPLICIT_ID.matcher(value.text()).matches();
  }

  private static int indexOf(String column, List<String> names) {
    return IntStream.range(0, names.size())
        .filter(i -> names.get(i).equalsIgnoreCase(column))
        .findFirst()
        .orElse(-1);
  }

  /** Takes the part of the statement that has its expressions. */
  private static boolean isSteady(Tokens tokens, Span expressions, ShardedTable table) {
    StatementFacts facts = tokens.facts();
    return facts.callsIn(expressions).stream()
            .allMatch(call -> STEADY.contains(call.name()) || call.readsClock())
        && facts.variables().isEmpty()
        && !facts.hasSubquery()
        && (table.unsteadyDefaults().isEmpty()
            || !new Expression(tokens, expressions).usesDefault());
  }

  /** Whether {@link #follows} holds for any reply that changed a row. */
  public boolean isCertain() {
    return numbering == null || !numbering.ignore || numbering.slots.size() == 1;
  }

  /** Whether the copies can follow what home did. */
  public boolean follows(Ok reply) {
    return numbering == null || reply.affectedRows() == numbering.slots.size();
  }

  public byte[] sql(TableShard copy, Ok reply, long idStep) {
    Map<Span, String> replacements = new HashMap<>();
    replacements.put(table.span(), " " + copy.sql() + " ");
    if (numbering != null) {
      replacements.putAll(numbering.others);
      BigInteger id = new BigInteger(Long.toUnsignedString(reply.insertId()));
      for (Span slot : numbering.slots) {
        replacements.put(slot, numbering.prefix + id + " ");
        id = id.add(BigInteger.valueOf(idStep));
      }
    }
    return new SqlBuilder(tokens).add(tokens.all(), replacements).build();
  }

  /** A query that locks the rows that an UPDATE is for. */
  public byte @Nullable [] lockingSql(TableShard copy) {
    return update == null ? null : update.select("COUNT(*)", copy.sql()).add(" FOR UPDATE").build();
  }
}
