package io.quire.router.broadcast;

import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.SingleTableDml;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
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
record Replay(
    Tokens tokens,
    TableName table,
    @Nullable SingleTableDml update,
    @Nullable Numbering numbering) {
  /** What may stand before a bracket: keywords, types, and functions of their arguments alone. */
  private static final Set<String> STEADY =
      Words.of(
          "VALUES VALUE ROW WHERE AND OR XOR NOT IN BETWEEN LIKE CASE WHEN THEN ELSE BY INTERVAL DIV MOD DEFAULT"
              + " CAST CONVERT BINARY CHAR DECIMAL DATETIME IF IFNULL NULLIF COALESCE ISNULL GREATEST LEAST"
              + " ABS SIGN CEIL CEILING FLOOR ROUND TRUNCATE CONCAT CONCAT_WS LOWER UPPER LEFT RIGHT SUBSTR SUBSTRING"
              + " SUBSTRING_INDEX TRIM LTRIM RTRIM LPAD RPAD REPEAT REPLACE REVERSE LENGTH CHAR_LENGTH LOCATE INSTR"
              + " ELT FIELD FIND_IN_SET HEX UNHEX MD5 SHA1 SHA2 CRC32 TO_BASE64 FROM_BASE64 UUID_TO_BIN BIN_TO_UUID"
              + " DATE TIME TIMESTAMP YEAR MONTH DAY HOUR MINUTE SECOND DATE_ADD DATE_SUB ADDDATE SUBDATE DATEDIFF"
              + " TIMESTAMPADD TIMESTAMPDIFF DATE_FORMAT STR_TO_DATE FROM_UNIXTIME JSON_OBJECT JSON_ARRAY JSON_SET"
              + " JSON_INSERT JSON_REPLACE JSON_REMOVE JSON_EXTRACT JSON_UNQUOTE JSON_MERGE_PATCH JSON_ARRAY_APPEND"
              + " JSON_CONTAINS POINT ST_GEOMFROMTEXT");

  private static final Pattern EXPLICIT_ID = Pattern.compile("'?-?[1-9]\\d*'?");

  /**
   * Where an INSERT takes the generated ids.
   *
   * @param slots for each row, what its id replaces
   * @param prefix what goes before each id
   * @param others what else the statement needs then
   */
  record Numbering(List<Span> slots, String prefix, Map<Span, String> others, boolean ignore) {}

  /** Null if copies could come to differ. Refuses what is no write of one table. */
  static @Nullable Replay of(Tokens tokens, ShardedTable table) {
    if (tokens.is(0, "INSERT") || tokens.is(0, "REPLACE")) {
      return of(Insert.parse(tokens), table);
    }
    SingleTableDml change = SingleTableDml.parse(tokens);
    // Which rows these pick or skip depends on the order in which a server comes upon them.
    boolean ordered = change.limit() != null || tokens.any(i -> tokens.is(i, "IGNORE"));
    return ordered || !isSteady(tokens, change.table().span().to(), table)
        ? null
        : new Replay(tokens, change.table(), tokens.is(0, "UPDATE") ? change : null, null);
  }

  private static @Nullable Replay of(Insert insert, ShardedTable table) {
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
        || !isSteady(tokens, insert.rows().get(0).from(), table)) {
      return null;
    }
    Column id = table.autoIncrement();
    int place = id == null ? -1 : indexOf(id.name(), named);
    List<Span> ids = new ArrayList<>();
    for (int row = 0; place >= 0 && row < insert.rows().size(); row++) {
      ids.add(insert.values(row).get(place));
    }
    if (id == null || (place >= 0 && ids.stream().allMatch(value -> isExplicit(tokens, value)))) {
      return new Replay(tokens, insert.table(), null, null);
    }
    Numbering numbering = numbering(insert, id, ids);
    return numbering == null ? null : new Replay(tokens, insert.table(), null, numbering);
  }

  /** The reply tells each row's id only if they are all generated and all new rows. */
  private static @Nullable Numbering numbering(Insert insert, Column id, List<Span> given) {
    Tokens tokens = insert.tokens();
    int first = insert.rows().get(0).from();
    boolean readsId =
        tokens.any(
            i ->
                i >= first
                    && tokens.isName(i)
                    && id.isNamed(tokens.name(i))
                    && !given.contains(Span.at(i + 2)));
    if (id.kind() != TypeKind.INTEGER
        || tokens.is(0, "REPLACE")
        || !insert.tail().isEmpty()
        || readsId
        || !given.stream()
            .allMatch(value -> value.size() == 1 && tokens.is(value.from(), "NULL"))) {
      return null;
    }
    if (!given.isEmpty()) {
      return new Numbering(given, " ", Map.of(), insert.ignore());
    }
    String name = SqlBuilder.quoted(id.name());
    List<Span> ends = insert.rows().stream().map(row -> new Span(row.to(), row.to())).toList();
    if (!insert.assignments().isEmpty()) {
      return new Numbering(ends, ", " + name + " = ", Map.of(), insert.ignore());
    }
    int closer = tokens.after(insert.table().span().to()) - 1;
    return insert.columns() == null
        ? null
        : new Numbering(ends, ", ", Map.of(new Span(closer, closer), ", " + name), insert.ignore());
  }

  private static boolean isExplicit(Tokens tokens, Span value) {
    return value.size() == 1 && EXPLICIT_ID.matcher(tokens.latin1(value.from())).matches();
  }

  private static int indexOf(String column, List<String> names) {
    return IntStream.range(0, names.size())
        .filter(i -> names.get(i).equalsIgnoreCase(column))
        .findFirst()
        .orElse(-1);
  }

  private static boolean isSteady(Tokens tokens, int from, ShardedTable table) {
    for (int i = from; i < tokens.size(); i++) {
      String function = tokens.function(i);
      if (!(function.isEmpty() || STEADY.contains(function) || Words.CLOCK.contains(function))
          || tokens.kind(i) == TokenKind.SYSTEM_VARIABLE
          || tokens.kind(i) == TokenKind.USER_VARIABLE
          || tokens.is(i, "SELECT")
          || tokens.is(i, "TABLE")
          || (tokens.is(i, "DEFAULT") && !table.unsteadyDefaults().isEmpty())) {
        return false;
      }
    }
    return true;
  }

  /** Whether {@link #follows} holds for any reply that changed a row. */
  boolean isCertain() {
    return numbering == null || !numbering.ignore || numbering.slots.size() == 1;
  }

  /** Whether the copies can follow what home did. */
  boolean follows(Ok reply) {
    return numbering == null || reply.affectedRows() == numbering.slots.size();
  }

  byte[] sql(TableShard copy, Ok reply, long idStep) {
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
    return new SqlBuilder(tokens).add(new Span(0, tokens.size()), replacements).build();
  }

  /** A query that locks the rows that an UPDATE is for. */
  byte @Nullable [] lockingSql(TableShard copy) {
    if (update == null) {
      return null;
    }
    String alias = SqlBuilder.quoted(Objects.requireNonNullElse(update.alias(), table.name()));
    return new SqlBuilder(tokens)
        .add(
            "SELECT COUNT(*) FROM "
                + copy.sql()
                + " AS "
                + alias
                + (update.where().isEmpty() ? "" : " WHERE "))
        .add(update.where())
        .add(" FOR UPDATE")
        .build();
  }
}
