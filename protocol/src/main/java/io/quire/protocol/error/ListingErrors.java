package io.quire.protocol.error;

/** The errors of stored listings. */
public final class ListingErrors {
  private static final String GENERAL = "HY000";

  private ListingErrors() {}

  public static SqlError readOnly(String listing) {
    return new SqlError(
        1288,
        GENERAL,
        "Table '%s' is a listing and so read-only. REFRESH LISTING renews it. An UPDATE or DELETE can read it in a subquery."
            .formatted(listing));
  }

  public static SqlError unknown(String name) {
    return new SqlError(
        SqlError.NO_SUCH_TABLE,
        "42S02",
        "The shard map has no listing '%s'. SHOW QUIRE LISTINGS names those that it has."
            .formatted(name));
  }

  public static SqlError unfilled(String listing, String reason) {
    return new SqlError(
        1105,
        GENERAL,
        "Listing '%s' has no result of its query yet. %s".formatted(listing, reason));
  }

  public static SqlError nameTaken(String listing) {
    return new SqlError(
        1050,
        "42S01",
        "Home has a table or view '%s' that is no listing, and Quire leaves it alone. Give the listing another name."
            .formatted(listing));
  }

  public static SqlError tooManyRows(long most) {
    return Errors.overLimit(
        most + " rows in a listing", "Narrow its query, or raise its max_rows.");
  }

  public static SqlError valueChanged(String warning) {
    return new SqlError(
        1265,
        "01000",
        "A value does not fit the type that MySQL gives its column: %s. CAST it in the listing's query."
            .formatted(warning));
  }

  public static SqlError valueCut(String warning) {
    return new SqlError(
        1260,
        GENERAL,
        "A value of the listing is too long for home: %s. Shorten it, or raise home's group_concat_max_len or max_allowed_packet."
            .formatted(warning));
  }

  public static SqlError tooManyWarnings(String first) {
    return new SqlError(
        1105,
        GENERAL,
        "The listing's query raises too many warnings to tell whether a value was cut short. The first is: %s. Remove their cause."
            .formatted(first));
  }

  public static SqlError laterFormat(String listing, long format) {
    return new SqlError(
        1105,
        GENERAL,
        "Listing '%s' is stored in format %d, which this release does not know. Use a later one."
            .formatted(listing, format));
  }
}
