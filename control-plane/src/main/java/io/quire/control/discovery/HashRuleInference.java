package io.quire.control.discovery;

import io.quire.router.config.TableRule.Method;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Tests {@code mod} and {@code hash} on one column. */
record HashRuleInference(Family family, Samples samples, Column key) {
  /** Rows that follow another rule pass by chance once in 2 to this power. */
  private static final int BITS_OF_PROOF = 32;

  @Nullable Fit mod() {
    BigInteger modulus = key.kind() == TypeKind.INTEGER ? widestModulus() : BigInteger.ZERO;
    if (modulus.compareTo(BigInteger.ONE) <= 0) {
      return null;
    }
    Map<BigInteger, FamilyMember> byRemainder = new TreeMap<>();
    for (FamilyMember member : filled()) {
      if (byRemainder.put(numbers(member).get(0).mod(modulus), member) != null) {
        return null;
      }
    }
    if (!modulus.equals(BigInteger.valueOf(size()))) {
      // Half of 64 tables also fit mod 32, under which new rows would go to the wrong ones.
      return isEnough()
          ? new Fit.Hint(
              "The keys in each table agree in %s mod %s, but there are %d tables. Is a server missing from the URLs?"
                  .formatted(key.name(), modulus, size()))
          : null;
    }
    return judge(
        Method.MOD,
        byRemainder.size() == size()
            ? List.of(List.copyOf(byRemainder.values()))
            : family.orders());
  }

  @Nullable Fit hash() {
    return isEnough() ? judge(Method.HASH, family.orders()) : null;
  }

  private @Nullable Fit judge(Method method, List<List<FamilyMember>> orders) {
    Placement placement = new Placement(method, new KeyType(key), size(), List.of());
    List<List<FamilyMember>> fitting =
        orders.stream().filter(order -> fits(placement, order, samples)).toList();
    if (fitting.isEmpty()) {
      return null;
    }
    String rule =
        method == Method.MOD ? key.name() + " mod " + size() : "Quire's hash of " + key.name();
    int empty = size() - filled().size();
    if (!isEnough() || fitting.size() > 1 || 2 * empty >= size()) {
      return new Fit.Hint("The sampled rows fit " + rule + ", but are too few to prove it.");
    }
    return new Fit.Proof(
        method,
        key,
        fitting.get(0),
        List.of(),
        "All %d sampled values of %s lie where %s puts them."
                .formatted(samples.distinctKeys(key), key.name(), rule)
            + (empty == 0
                ? ""
                : " The place of each empty table (" + empty + ") is taken from its name."));
  }

  /** Whether every sampled key is in the table where this placement would look for it. */
  static boolean fits(Placement placement, List<FamilyMember> order, Samples samples) {
    return IntStream.range(0, order.size())
        .allMatch(
            i ->
                samples.keys(order.get(i), placement.keyType().column()).stream()
                    .allMatch(each -> placement.tableOf(each) == i));
  }

  /** A table's first key proves nothing: a column that only names its table would fit too. */
  private boolean isEnough() {
    long further = filled().stream().mapToLong(member -> known(member).size() - 1L).sum();
    return further * Math.log(size()) / Math.log(2) >= BITS_OF_PROOF;
  }

  /** The greatest number modulo which the keys of each table are all the same. */
  private BigInteger widestModulus() {
    BigInteger modulus = BigInteger.ZERO;
    for (FamilyMember member : filled()) {
      List<BigInteger> numbers = numbers(member);
      for (BigInteger number : numbers) {
        modulus = modulus.gcd(number.subtract(numbers.get(0)));
      }
    }
    return modulus;
  }

  private List<FamilyMember> filled() {
    return family.members().stream().filter(member -> !known(member).isEmpty()).toList();
  }

  private List<BigInteger> numbers(FamilyMember member) {
    return known(member).stream().map(each -> new BigInteger(each.text())).toList();
  }

  private List<Key> known(FamilyMember member) {
    return samples.keys(member, key).stream().filter(each -> !each.isNull()).toList();
  }

  private int size() {
    return family.members().size();
  }
}
