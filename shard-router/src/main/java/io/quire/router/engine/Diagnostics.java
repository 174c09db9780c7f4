package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a statement leaves for later ones to ask about: its warnings and the id that it generated.
 * Both must be fetched before the connection goes to another client.
 */
public final class Diagnostics {
  public static final int MOST_KEPT = 1024;

  /** In a warning or an error, the row of the statement that it is about. */
  public static final Pattern ROW_NUMBER = Pattern.compile("(?<= at row )\\d{1,9}$");

  /** The function gave NULL, by a limit that no session can set and that may not be home's. */
  private static final int PAST_PACKET_LIMIT = 1301;

  private final List<byte[]> rows = new ArrayList<>();
  private final StatementLevelWarnings repeats = new StatementLevelWarnings();
  private int fetched;
  private int raised;
  private boolean cut;
  private @Nullable Long foundRows;
  private @Nullable String generatedId;
  private String plantedId = "0";

  /** Fetches a statement's warnings. Their text is reworded with one character for each byte. */
  public Future<Ok> noteWarnings(Connection connection, Ok ok, UnaryOperator<String> reword) {
    if (ok.warnings() == 0) {
      return Future.succeededFuture(ok);
    }
    return withWarnings(Future.succeededFuture(ok), connection, reword);
  }

  /** For a statement with others pipelined behind it, which would clear its warnings. */
  public Future<Ok> withWarnings(
      Future<Ok> statement, Connection connection, UnaryOperator<String> reword) {
    Future<List<TextRow>> shown = connection.ask("SHOW WARNINGS");
    return Future.join(statement, shown)
        .transform(ignored -> statement.compose(ok -> shown))
        .map(found -> noteShown(statement.result(), found, connection, reword));
  }

  /** Takes a statement's reply, and the rows of the SHOW WARNINGS that followed it. */
  public Ok noteShown(
      Ok ok, List<TextRow> found, Connection connection, UnaryOperator<String> reword) {
    fetched += ok.warnings();
    cut |= found.size() < ok.warnings();
    List<StatementLevelWarnings.Warning> warnings = new ArrayList<>();
    for (TextRow row : found) {
      if (row.number(1) == PAST_PACKET_LIMIT && !connection.isToHome()) {
        throw Errors.overLimit(
            "max_allowed_packet of " + connection.shards() + " for a function's result",
            "Raise it there, or shorten the result.");
      }
      String text = reword.apply(new String(requireNonNull(row.bytes(2)), ISO_8859_1));
      add(row.text(0), row.text(1), text.getBytes(ISO_8859_1));
      warnings.add(
          new StatementLevelWarnings.Warning(
              row.text(1), new String(text.getBytes(ISO_8859_1), UTF_8)));
    }
    repeats.note(warnings);
    return ok;
  }

  /**
   * Sets LAST_INSERT_ID() for the next statement. {@link #noteId} then notes any other value, even
   * 0.
   */
  public void plantId(Connection connection, String id) {
    plantedId = id;
    connection.require("SET last_insert_id = " + id);
  }

  /**
   * Fetches LAST_INSERT_ID() and clears it. An OK's id will not do, since it may be an explicit
   * one.
   *
   * @param assigned whether the statement gave the function an argument
   */
  public Future<Ok> noteId(Connection connection, Ok ok, boolean assigned) {
    if (ok.insertId() == 0 && !assigned) {
      return Future.succeededFuture(ok);
    }
    return connection
        .ask("SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0) LIMIT 1")
        .map(
            found -> {
              String id = found.get(0).text(0);
              if (assigned
                  ? !id.equals(plantedId)
                  : id.equals(Long.toUnsignedString(ok.insertId()))) {
                generatedId = id;
              }
              return ok;
            });
  }

  /** Takes over what a statement left that did a part of this one's work. */
  public void absorb(Diagnostics part) {
    absorbWarnings(part);
    generatedId = generatedId == null ? part.generatedId : generatedId;
  }

  public void absorbWarnings(Diagnostics part) {
    part.rows.stream().limit(MOST_KEPT - rows.size()).forEach(rows::add);
    fetched += part.fetched;
    repeats.absorb(part.repeats);
  }

  /** Fetches what SQL_CALC_FOUND_ROWS has counted, if the statement asked for that. */
  public Future<?> noteFoundRows(Tokens statement, Connection connection) {
    return statement.facts().calculatesFoundRows()
        ? connection
            .ask("SELECT FOUND_ROWS() LIMIT 1")
            .onSuccess(found -> foundRows = found.get(0).number(0))
        : Future.succeededFuture();
  }

  public void noteFoundRows(long rows) {
    foundRows = rows;
  }

  /** Null unless the statement had SQL_CALC_FOUND_ROWS. */
  public @Nullable Long foundRows() {
    return foundRows;
  }

  /** An id that the gateway generated itself, or what was noted before a write that is undone. */
  public void noteGeneratedId(@Nullable String id) {
    generatedId = id;
  }

  /** A warning that is the gateway's own, or that it has fetched by itself. */
  public void noteWarning(String level, String code, byte[] text) {
    add(level, code, text);
    fetched++;
  }

  /** What was sent so far has been undone, and will be sent again. */
  public void forgetWarnings() {
    rows.clear();
    repeats.clear();
    cut = false;
    fetched = 0;
  }

  /** Drops the warnings that have some codes, and gives their number. */
  public int dropWarnings(LongPredicate codes) {
    int before = rows.size();
    if (rows.removeIf(row -> codes.test(new TextRow(row).number(1)))) {
      repeats.clear();
    }
    fetched -= before - rows.size();
    return before - rows.size();
  }

  /** Leaves the warnings as one MySQL raises them for the statement, and gives its reply. */
  public Ok settle(Statement statement, Ok ok) {
    if (fetched < 2) {
      return ok;
    }
    Map<StatementLevelWarnings.Warning, Integer> wanted = repeats.wanted(statement.text());
    int surplus = 0;
    for (Map.Entry<StatementLevelWarnings.Warning, Integer> each : wanted.entrySet()) {
      surplus += repeats.total(each.getKey()) - each.getValue();
    }
    List<byte[]> once = new ArrayList<>();
    List<byte[]> ofRows = new ArrayList<>();
    for (byte[] row : rows) {
      Integer left =
          wanted.computeIfPresent(
              StatementLevelWarnings.Warning.of(new TextRow(row)), (w, n) -> n - 1);
      if (left == null) {
        ofRows.add(row);
      } else if (left >= 0) {
        once.add(row);
      }
    }
    boolean inserts = statement.verb() == Verb.INSERT || statement.verb() == Verb.REPLACE;
    boolean numbered = inserts && ofRows.stream().allMatch(row -> rowNumber(row) > 0);
    if (surplus > 0 || numbered) {
      rows.clear();
      rows.addAll(once);
      rows.addAll(ofRows);
    }
    if (numbered) {
      // They have come table by table.
      rows.sort(Comparator.comparingDouble(Diagnostics::place));
    }
    int count =
        ok.warnings() > fetched
            ? ok.warnings() - surplus
            : Math.min(ok.warnings(), fetched - surplus);
    fetched -= surplus;
    return count == ok.warnings()
        ? ok
        : new Ok(
            ok.affectedRows(),
            ok.insertId(),
            ok.status(),
            count,
            ok.info().replaceFirst("\\d+$", Integer.toString(count)));
  }

  /** MySQL misses a default once it has stored the first row's values. */
  private static double place(byte[] warning) {
    return new TextRow(warning).text(1).equals(StatementLevelWarnings.NO_DEFAULT)
        ? 1.5
        : rowNumber(warning);
  }

  private static int rowNumber(byte[] warning) {
    Matcher number = ROW_NUMBER.matcher(new TextRow(warning).text(2));
    return number.find() ? Integer.parseInt(number.group()) : 0;
  }

  public void noteOutcome(Ok ok) {
    raised = ok.warnings();
  }

  public void noteError(SqlError error) {
    add("Error", Integer.toString(error.code()), error.text());
    raised = ++fetched;
  }

  public @Nullable String generatedId() {
    return generatedId;
  }

  public int count() {
    return raised;
  }

  /** The rows of SHOW WARNINGS. */
  public List<byte[]> rows() {
    if (raised > fetched) {
      throw Errors.unsupported("SHOW WARNINGS after a read of several physical tables");
    }
    return rows;
  }

  /** The warnings fetched so far. */
  List<byte[]> kept() {
    return rows;
  }

  /** Whether none of them was left out, by a server or here. */
  boolean keptAll() {
    return !cut && rows.size() < MOST_KEPT;
  }

  /** The rows of SHOW ERRORS. */
  public List<byte[]> errors() {
    return rows.stream().filter(row -> new TextRow(row).text(0).equals("Error")).toList();
  }

  private void add(String level, String code, byte[] text) {
    if (rows.size() < MOST_KEPT) {
      rows.add(
          new PayloadWriter()
              .bytes(TextRow.encode(List.of(level, code)))
              .lengthEncodedBytes(text)
              .build());
    }
  }
}
