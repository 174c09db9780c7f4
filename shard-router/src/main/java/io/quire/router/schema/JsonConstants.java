package io.quire.router.schema;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Carries JSON, which MySQL gives only as text. Reading that text again may round a number and
 * turns a date into a string and a DECIMAL into a DOUBLE. So the server that has the value says
 * whether it would survive, and lists the types of its numbers.
 */
final class JsonConstants {
  private static final String REREAD = "CAST(CAST(%1$s AS CHAR CHARSET utf8mb4) AS JSON)";

  private static final String SURVIVES =
      REREAD + " = %1$s AND CAST(" + REREAD + " AS BINARY) = CAST(%1$s AS BINARY)";

  /**
   * Each number after three letters of its type: those of all objects, then of all arrays. A path
   * must name its character set, since MySQL refuses a binary connection's.
   */
  private static final String NUMBERS =
      "(SELECT JSON_ARRAYAGG(CONCAT(LEFT(JSON_TYPE(_quire_n), 3), _quire_n))"
          + " FROM JSON_TABLE(JSON_EXTRACT(JSON_ARRAY(%1$s), _utf8mb4 '$**.*', _utf8mb4 '$**[*]'),"
          + " _utf8mb4 '$[*]' COLUMNS (_quire_n JSON PATH _utf8mb4 '$')) AS _quire_numbers"
          + " WHERE JSON_TYPE(_quire_n) IN ('INTEGER', 'UNSIGNED INTEGER', 'DECIMAL', 'DOUBLE'))";

  /** The text after 1 if it would be equal when read again, and otherwise after 0. */
  static final String DIGEST_PATTERN = "CAST(CONCAT(" + SURVIVES + ", %1$s) AS BINARY)";

  /** The same with its numbers before the text. */
  static final String PATTERN =
      "CAST(CONCAT(" + SURVIVES + ", COALESCE(" + NUMBERS + ", JSON_ARRAY()), %1$s) AS BINARY)";

  /** A number that gets its type back when it is read again. */
  private static final Pattern USUAL = Pattern.compile("DOU.*|INT-?\\d{1,9}");

  private static final Pattern TYPED =
      Pattern.compile(
          "\\d{4}-\\d\\d-\\d\\d( [\\d:]{8}\\.\\d{6})?|-?\\d+:\\d\\d:\\d\\d\\.\\d{6}|base64:type.*",
          Pattern.DOTALL);

  private static final JsonFactory JSON = new JsonFactory();

  /**
   * A number, and the object or array that holds it. Those are counted in the order of the text.
   */
  private record Place(int part, boolean inArray, int container) {}

  private final Column column;
  private final boolean survives;
  private final List<String> parts = new ArrayList<>();
  private final List<Place> places = new ArrayList<>();
  private int containers;

  private JsonConstants(Column column, boolean survives) {
    this.column = column;
    this.survives = survives;
  }

  static String of(Column column, byte[] marked) {
    boolean survives = marked[0] == '1';
    // No number has a bracket.
    int start = new String(marked, ISO_8859_1).indexOf(']') + 1;
    List<String> numbers =
        start == 3
            ? List.of()
            : List.of(new String(marked, 3, start - 5, US_ASCII).split("\", \""));
    if (survives && numbers.stream().allMatch(number -> USUAL.matcher(number).matches())) {
      return "_utf8mb4 X'" + HexFormat.of().formatHex(marked, start, marked.length) + "'";
    }
    try (JsonParser parser = JSON.createParser(marked, start, marked.length - start)) {
      return new JsonConstants(column, survives).built(parser, numbers);
    } catch (IOException tooLarge) {
      throw refusal(column);
    }
  }

  /** An expression that builds the value from SQL's own numbers, which MySQL reads exactly. */
  private String built(JsonParser parser, List<String> numbers) throws IOException {
    add(parser, parser.nextToken(), true, 0);
    places.sort(Comparator.comparing(Place::inArray).thenComparingInt(Place::container));
    List<String> found = places.stream().map(place -> parts.get(place.part)).toList();
    if (!found.equals(numbers.stream().map(number -> number.substring(3)).toList())) {
      throw Errors.unsupported(
          "copying the JSON column "
              + column.name()
              + " from a server that lists its numbers in an unknown order");
    }
    for (int i = 0; i < places.size(); i++) {
      parts.set(places.get(i).part, typed(numbers.get(i).substring(0, 3), found.get(i)));
    }
    return "JSON_EXTRACT(JSON_ARRAY(" + String.join("", parts) + "), _utf8mb4 '$[0]')";
  }

  private void add(JsonParser parser, JsonToken token, boolean inArray, int container)
      throws IOException {
    if (token.isStructStart()) {
      boolean array = token == JsonToken.START_ARRAY;
      int own = ++containers;
      parts.add(array ? "JSON_ARRAY(" : "JSON_OBJECT(");
      String separator = "";
      for (JsonToken next = parser.nextToken(); !next.isStructEnd(); next = parser.nextToken()) {
        parts.add(separator);
        separator = ",";
        add(parser, next, array, own);
      }
      parts.add(")");
      return;
    }
    String text = parser.getText();
    if (token == JsonToken.VALUE_STRING && !survives && TYPED.matcher(text).matches()) {
      throw refusal(column);
    }
    if (token.isNumeric()) {
      places.add(new Place(parts.size(), inArray, container));
    }
    boolean string = token == JsonToken.FIELD_NAME || token == JsonToken.VALUE_STRING;
    parts.add(string ? SqlBuilder.literal(text) : text);
  }

  private static String typed(String type, String number) {
    return switch (type) {
      case "DOU" -> number.contains("e") ? number : number + "e0";
      case "DEC" -> number.contains(".") ? number : "CAST(" + number + " AS DECIMAL(65))";
      case "UNS" -> "CAST(" + number + " AS UNSIGNED)";
      default -> number;
    };
  }

  private static SqlError refusal(Column column) {
    return Errors.unsupported(
        "copying the JSON column "
            + column.name()
            + ": it holds dates, times or binary values, whose types would be lost",
        "Store them as strings, or leave that column out.");
  }
}
