package io.quire.control.discovery;

import io.quire.protocol.error.SqlError;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a family's samples into an entry, with comments that say what each choice rests on. */
final class Inference {
  private final Family family;
  private final Samples samples;
  private final List<String> comments = new ArrayList<>();

  private Inference(Family family, Samples samples) {
    this.family = family;
    this.samples = samples;
  }

  static Entry of(String name, Family family, AdminConnections connections) {
    try {
      return new Inference(family, new Samples(family, connections)).entry(name);
    } catch (SqlError failure) {
      if (SqlError.is(failure, Discovery.UNREACHABLE)) {
        throw failure;
      }
      return new Entry(name, family, null, List.of(), List.of(), false)
          .omitted("Left out, since it cannot be read: " + failure.getMessage());
    }
  }

  private Entry entry(String name) {
    describeNames();
    List<FamilyMember> copies = samples.copies();
    if (!copies.isEmpty()) {
      return new Entry(name, family, null, List.of(), comments, false)
          .omitted(
              "Left out: %s on %s and %s on %s start with the very same rows, which a union would give twice. Name no replica beside its source. If every database has a copy, consider method: broadcast."
                  .formatted(
                      copies.get(0),
                      copies.get(0).place().database().server(),
                      copies.get(1),
                      copies.get(1).place().database().server()));
    }
    Fit.Proof proof = method();
    List<String> pageKey = pageKey();
    return new Entry(name, family, proof, pageKey, comments, false);
  }

  private void describeNames() {
    List<FamilyMember> members = family.members();
    long databases = members.stream().map(member -> member.place().database()).distinct().count();
    comments.add(
        "%d tables in %s, from %s to %s, taken together by their names."
            .formatted(
                members.size(),
                databases == 1 ? "one database" : databases + " databases",
                members.get(0),
                members.get(members.size() - 1)));
    if (family.hasGaps()) {
      comments.add(
          "Their numbers have gaps. If a server is missing from the URLs, so are its rows.");
    }
    family
        .outliers()
        .forEach(
            outlier ->
                comments.add(outlier + " is not among them, since its number is far from theirs."));
  }

  private Fit.@Nullable Proof method() {
    FamilyMember unlike = samples.unlike();
    if (unlike != null) {
      comments.add(
          "%s has other columns than %s, so this is a union of those that all have."
              .formatted(unlike, family.members().get(0)));
      return null;
    }
    List<Fit> fits = fits();
    List<Fit.Proof> proofs =
        fits.stream().filter(Fit.Proof.class::isInstance).map(Fit.Proof.class::cast).toList();
    if (proofs.isEmpty()) {
      comments.add(
          "The sampled rows prove no key and method, so this is a union, which is read-only.");
      fits.forEach(hint -> comments.add(hint.reason()));
      return null;
    }
    Fit.Proof chosen = proofs.get(0);
    comments.add(chosen.reason());
    proofs.stream()
        .skip(1)
        .forEach(
            other ->
                comments.add(
                    "They also fit %s on %s. Before you write through Quire, take the key that your application uses."
                        .formatted(
                            other.method().name().toLowerCase(Locale.ROOT), other.key().name())));
    if (chosen.key().isAutoIncrement()) {
      comments.add(
          "MySQL fills "
              + chosen.key().name()
              + ", so your application may choose the table by something else. Reads are right either way.");
    }
    return chosen;
  }

  /** The likeliest first. An id often follows from the real key, which has fewer values. */
  private List<Fit> fits() {
    List<Column> columns =
        samples.candidates().stream()
            .sorted(
                Comparator.comparing(Column::isAutoIncrement)
                    .thenComparingLong(samples::distinctKeys))
            .toList();
    List<@Nullable Fit> fits = new ArrayList<>();
    columns.forEach(column -> fits.add(new HashRuleInference(family, samples, column).mod()));
    columns.forEach(column -> fits.add(new HashRuleInference(family, samples, column).hash()));
    columns.stream()
        .sorted(Comparator.comparing(column -> !column.kind().isDated()))
        .forEach(column -> fits.add(new Ranges(family, samples, column).fit()));
    return fits.stream().filter(Objects::nonNull).toList();
  }

  private List<String> pageKey() {
    Collection<TableSchema> all = samples.schemas();
    if (all.stream()
        .allMatch(schema -> schema.column("create_time") != null && schema.column("id") != null)) {
      return List.of();
    }
    TableSchema first = all.iterator().next();
    Optional<Column> time =
        first.columns().stream()
            .filter(
                column ->
                    column.kind().isDated()
                        && !column.changesByItself()
                        && samples.isIndexed(column))
            .min(
                Comparator.comparing(
                    column -> !column.name().toLowerCase(Locale.ROOT).contains("creat")));
    if (time.isEmpty()) {
      comments.add(
          "No time column leads an index in all of them. Set page_key to the order of your list pages.");
      return List.of();
    }
    comments.add(
        "page_key is a guess from the index on "
            + time.get().name()
            + ". It decides only which pages are fast.");
    Stream<String> primary =
        all.stream().allMatch(schema -> schema.primaryKey().equals(first.primaryKey()))
            ? first.primaryKey().stream()
            : Stream.of();
    return Stream.concat(
            Stream.of(time.get().name()), primary.filter(name -> !time.get().isNamed(name)))
        .toList();
  }
}
