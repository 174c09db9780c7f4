package io.quire.control.discovery;

import static java.util.Objects.requireNonNull;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Tables whose names say that they are parts of one.
 *
 * @param members database by database, and by their numbers in each
 * @param outliers those that are named alike, but numbered like a dated backup
 */
record Family(List<FamilyMember> members, List<FamilyMember> outliers) {
  private static final int FAR = 1000;

  /** The places come in the order in which their tables are to be listed. */
  static List<Family> among(List<Place> places) {
    Map<String, List<FamilyMember>> alike = new TreeMap<>();
    for (Place place : places) {
      place.tables().stream()
          // Quire's own tables start so, and those of tools that change schemas online.
          .filter(table -> !table.startsWith("_"))
          .map(table -> new FamilyMember(place, table, NumberedName.of(table)))
          .sorted(Comparator.comparing(FamilyMember::name, NumberedName.BY_NUMBERS))
          .forEach(
              member ->
                  alike
                      .computeIfAbsent(member.name().pattern(), key -> new ArrayList<>())
                      .add(member));
    }
    return alike.values().stream()
        .flatMap(members -> related(members).stream())
        .map(Family::of)
        .filter(family -> family.members.size() > 1)
        .toList();
  }

  String stem() {
    return members.get(0).name().stem();
  }

  /** The orders that the names suggest: as the members are listed, and by the tables' numbers. */
  List<List<FamilyMember>> orders() {
    return Stream.of(
            members.stream()
                .sorted(Comparator.comparing(FamilyMember::name, NumberedName.BY_NUMBERS))
                .toList(),
            members)
        .distinct()
        .toList();
  }

  /** Whether numbers are missing from a series that counts up from 0 or 1. */
  boolean hasGaps() {
    List<BigInteger> numbers =
        members.stream()
            .map(member -> member.name().numbers())
            .filter(own -> own.size() == 1)
            .map(own -> own.get(0))
            .distinct()
            .sorted()
            .toList();
    if (numbers.isEmpty() || numbers.get(0).compareTo(BigInteger.valueOf(FAR)) >= 0) {
      return false;
    }
    BigInteger start = numbers.get(0).min(BigInteger.ONE);
    return !numbers
        .get(numbers.size() - 1)
        .equals(start.add(BigInteger.valueOf(numbers.size() - 1L)));
  }

  /**
   * A server may also hold a test copy of the schema, or another application's. So a name that
   * repeats joins only databases of one series, or those that the user has named.
   */
  private static Collection<List<FamilyMember>> related(List<FamilyMember> members) {
    if (members.stream().map(FamilyMember::table).distinct().count() == members.size()) {
      return List.of(members);
    }
    return members.stream()
        .collect(
            Collectors.groupingBy(
                member ->
                    member.place().named() ? "" : NumberedName.of(member.place().name()).pattern(),
                LinkedHashMap::new,
                Collectors.toList()))
        .values();
  }

  private static Family of(List<FamilyMember> all) {
    BigInteger far = BigInteger.valueOf(2L * all.size() + FAR);
    boolean countsUp =
        all.stream()
            .anyMatch(
                member ->
                    member.name().numbers().stream()
                        .allMatch(number -> number.compareTo(BigInteger.ONE) <= 0));
    Map<Boolean, List<FamilyMember>> outlier =
        all.stream()
            .collect(
                Collectors.partitioningBy(
                    member ->
                        countsUp
                            && member.name().numbers().stream()
                                .anyMatch(number -> number.compareTo(far) > 0)));
    return new Family(requireNonNull(outlier.get(false)), requireNonNull(outlier.get(true)));
  }
}
