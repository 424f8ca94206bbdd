import java.lang.reflect.*;
import java.util.*;
import scala.collection.JavaConversions;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Drives any release of BigDL by reflection: their packages and signatures differ. */
class RealBigDL {
    static final String ROOT = exists("com.intel.analytics.bigdl.dllib.nn.Linear")
        ? "com.intel.analytics.bigdl.dllib." : "com.intel.analytics.bigdl.";
    /** Stands for an argument's Scala default. */
    static final Object DEFAULT = new Object();
    /** The element type of whatever is made next. */
    static boolean doubles;

    static boolean exists(String name) {
        return RealBigDL.class.getResource("/" + name.replace('.', '/') + ".class") != null;
    }

    static Object companion(String name) throws Exception {
        return Class.forName(ROOT + name + "$").getField("MODULE$").get(null);
    }

    /** The arguments with Scala's defaults and implicits added, or null if they don't fit the signature. */
    private static Object[] complete(Executable target, Object owner, String prefix, Object[] given)
            throws Exception {
        Class<?>[] types = target.getParameterTypes();
        if (given.length > types.length) return null;
        Object[] all = new Object[types.length];
        for (int i = 0; i < types.length; i++) {
            if (i < given.length && given[i] != DEFAULT) {
                all[i] = given[i];
                Class<?> boxed = java.lang.invoke.MethodType.methodType(types[i]).wrap().returnType();
                if (all[i] != null && !boxed.isInstance(all[i])) return null;
            } else if (types[i] == ClassTag.class) {
                all[i] = doubles ? ClassTag$.MODULE$.Double() : ClassTag$.MODULE$.Float();
            } else if (types[i].getName().endsWith("$TensorNumeric")) {
                all[i] = companion("tensor.TensorNumericMath$TensorNumeric$Numeric" + typeName());
            } else {
                try {
                    all[i] = owner.getClass().getMethod(prefix + "$default$" + (i + 1)).invoke(owner);
                } catch (NoSuchMethodException noDefault) {
                    return null;
                }
            }
        }
        return all;
    }

    static String typeName() {
        return doubles ? "Double" : "Float";
    }

    static Object make(String name, Object... args) throws Exception {
        Object owner = exists(ROOT + name + "$") ? companion(name) : new Object();
        for (Constructor<?> constructor : Class.forName(ROOT + name).getConstructors()) {
            Object[] all = complete(constructor, owner, "$lessinit$greater", args);
            if (all != null) return constructor.newInstance(all);
        }
        throw new NoSuchMethodException(name + Arrays.toString(args));
    }

    static Object call(Object target, String name, Object... args) throws Exception {
        for (Method method : target.getClass().getMethods()) {
            Object[] all = method.getName().equals(name) ? complete(method, target, name, args) : null;
            if (all != null) return method.invoke(target, all);
        }
        throw new NoSuchMethodException(name + Arrays.toString(args));
    }

    static Object seq(Object... items) {
        return JavaConversions.asScalaBuffer(Arrays.asList(items));
    }

    static void seed(long seed) throws Exception {
        call(call(companion("utils.RandomGenerator"), "RNG"), "setSeed", seed);
    }

    /** Element i is (i % 17 + 1) / 16, which both types hold exactly. */
    static Object ramp(int... shape) throws Exception {
        Object tensor = call(companion("tensor.Tensor"), "apply", (Object) shape);
        Object data = call(call(tensor, "storage"), "array");
        for (int i = 0; i < Array.getLength(data); i++) Array.setFloat(data, i, (i % 17 + 1) / 16f);
        return tensor;
    }

    /** A ramp for "2x3", a table of ramps for "2x3,2x4", and for "=2x3" the integer tensor [2, 3]. */
    static Object input(String shapes) throws Exception {
        Object table = call(companion("utils.T"), "apply");
        for (String text : shapes.split(",")) {
            int[] shape = Arrays.stream(text.replace("=", "").split("x"))
                .mapToInt(Integer::parseInt).toArray();
            Object tensor = !text.startsWith("=") ? ramp(shape)
                : call(companion("tensor.Tensor"), "apply", shape, new int[] {shape.length},
                       ClassTag$.MODULE$.Int(),
                       companion("tensor.TensorNumericMath$TensorNumeric$NumericInt"));
            if (!shapes.contains(",")) return tensor;
            call(table, "insert", tensor);
        }
        return table;
    }

    /** A tensor as {"shape", "values"}, a table as a list. */
    static String json(Object activity) throws Exception {
        StringJoiner items = new StringJoiner(", ", "[", "]");
        if ((Boolean) call(activity, "isTable")) {
            int length = (Integer) call(activity, "length");
            for (int i = 1; i <= length; i++) items.add(json(call(activity, "apply", i)));
            return items.toString();
        }
        Object dense = call(activity, "clone");
        Object data = call(call(dense, "storage"), "array");
        for (int i = 0; i < (Integer) call(dense, "nElement"); i++) items.add(Array.get(data, i).toString());
        return "{\"shape\": " + Arrays.toString((int[]) call(dense, "size")) + ", \"values\": " + items + "}";
    }

    /** The output in evaluation mode after seed 1, as JSON. */
    static String predict(Object model, String shapes) throws Exception {
        call(model, "evaluate");
        seed(1);
        return json(call(model, "forward", input(shapes)));
    }
}
