import com.intel.analytics.bigdl.mkl.MKL;
import com.intel.analytics.bigdl.nn.*;
import com.intel.analytics.bigdl.nn.abstractnn.*;
import com.intel.analytics.bigdl.tensor.*;
import com.intel.analytics.bigdl.tensor.TensorNumericMath.TensorNumeric;
import com.intel.analytics.bigdl.utils.*;
import java.util.*;
import java.util.function.Supplier;
import scala.reflect.*;

/** BigDL 0.13 inside its JVM, on the headline cases. It speaks the protocol of benchmarks/harness.py. */
@SuppressWarnings({"unchecked", "rawtypes"})
public class WithBigDL {
  final ClassTag tag;
  final TensorNumeric numeric;

  WithBigDL(boolean wide) throws ReflectiveOperationException {
    tag = wide ? ClassTag$.MODULE$.Double() : ClassTag$.MODULE$.Float();
    String holder = TensorNumeric.class.getName() + (wide ? "$NumericDouble$" : "$NumericFloat$");
    numeric = (TensorNumeric) Class.forName(holder).getField("MODULE$").get(null);
  }

  /** As `values` in benchmarks/data.py. */
  Tensor values(int seed, int... shape) {
    Tensor tensor = Tensor$.MODULE$.apply(shape, tag, numeric);
    Object array = tensor.storage().array();
    for (int i = 0, count = tensor.nElement(); i < count; i++) {
      double value = 0.5 + 1.5 * ((i % 1009 * 7919 + seed * 104729) % 1009) / 1009;
      if (array instanceof float[]) ((float[]) array)[i] = (float) value;
      else ((double[]) array)[i] = value;
    }
    return tensor;
  }

  Supplier<Object[]> prepare(String name, int rows, int columns) {
    AbstractModule module;
    switch (name) {
      case "Add": module = new Add(columns, tag, numeric); break;
      case "Power(2)": module = new Power(2, 1.5, 0.25, tag, numeric); break;
      case "Power(2.5)": module = new Power(2.5, 1.5, 0.25, tag, numeric); break;
      case "CDivTable": module = new CDivTable(tag, numeric); break;
      case "GaussianSampler": module = new GaussianSampler(tag, numeric); break;
      case "randn":
        Tensor out = values(0, rows, columns);
        return () -> new Object[] {out.randn()};
      default: return null;
    }
    Tensor x = values(0, rows, columns), gradient = values(2, rows, columns);
    if (module instanceof Add) {
      ((Add) module).bias().copy(values(3, columns));
      return () -> new Object[] {module.forward(x), module.backward(x, gradient), ((Add) module).gradBias()};
    }
    if (module instanceof Power) return () -> new Object[] {module.forward(x), module.backward(x, gradient)};
    Table pair = T$.MODULE$.array(new Object[] {x, values(1, rows, columns)});
    return () -> {
      Activity output = module.forward(pair);
      Table gradients = (Table) module.backward(pair, gradient);
      return new Object[] {output, gradients.apply(1), gradients.apply(2)};
    };
  }

  static List<Double> digest(Object[] results) {
    List<Double> numbers = new ArrayList<>();
    for (Object result : results) {
      Object array = ((Tensor) result).storage().array();
      int count = ((Tensor) result).nElement();
      double sum = 0, squares = 0, weighted = 0;
      for (int i = 0; i < count; i++) {
        double value = array instanceof float[] ? ((float[]) array)[i] : ((double[]) array)[i];
        sum += value;
        squares += value * value;
        weighted += i % 7 * value;
      }
      Collections.addAll(numbers, sum / count, Math.sqrt(squares / count), weighted / count / 3);
    }
    return numbers;
  }

  static double medianMicroseconds(Supplier<Object[]> step, long nanoseconds) {
    List<Long> times = new ArrayList<>();
    for (long now = System.nanoTime(), deadline = now + nanoseconds; now < deadline; ) {
      long started = now;
      step.get();
      times.add((now = System.nanoTime()) - started);
    }
    Collections.sort(times);
    return times.get(times.size() / 2) / 1e3;
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    java.io.PrintStream answers = System.out;
    System.setOut(System.err); // BigDL logs there
    MKL.isMKLLoaded();
    MKL.setNumThreads(Runtime.getRuntime().availableProcessors());
    Supplier<Object[]> step = null;
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
      String[] word = lines.nextLine().split(" ");
      if (word[0].equals("time")) {
        answers.println(medianMicroseconds(step, 40_000_000L));
        continue;
      }
      step = null;
      step = new WithBigDL(word[4].equals("float64")).prepare(word[1], Integer.parseInt(word[2]), Integer.parseInt(word[3]));
      List<Double> numbers = step == null ? null : digest(step.get());
      if (step != null) medianMicroseconds(step, 400_000_000L); // for the JIT compiler
      answers.println(numbers);
    }
  }
}
