/* Trains the bias of an Add layer by gradient descent, on the program's own pthread pool.
 *
 *   cc train_bias.c $(bigdl-lite config --cflags --libs) -pthread -o train_bias && ./train_bias
 */
#include <bigdl_lite.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ROWS = 32768, COLUMNS = 4, STEPS = 30 };

/* ---- The host's pool: workers that take a loop's tasks one at a time ---- */

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bdl_task task;
    void *argument;
    int waiting, unfinished, loops, closing;
} pool;

static void *work(void *argument) {
    pool *team = argument;
    pthread_mutex_lock(&team->lock);
    while (!team->closing) {
        if (!team->waiting) {
            pthread_cond_wait(&team->changed, &team->lock);
            continue;
        }
        const int index = --team->waiting;
        pthread_mutex_unlock(&team->lock);
        team->task(team->argument, index);
        pthread_mutex_lock(&team->lock);
        if (--team->unfinished == 0) pthread_cond_broadcast(&team->changed);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

static void run_on_pool(void *argument, int count, bdl_task task, void *task_argument) {
    pool *team = argument;
    pthread_mutex_lock(&team->lock);
    team->task = task;
    team->argument = task_argument;
    team->waiting = team->unfinished = count;
    team->loops++;
    pthread_cond_broadcast(&team->changed);
    while (team->unfinished) pthread_cond_wait(&team->changed, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

/* ---- Training ---- */

static bdl_context *context;

static void check(bdl_status status) {
    if (status == BDL_OK) return;
    fprintf(stderr, "train_bias: %s\n", bdl_error_message(context));
    exit(1);
}

static void train(void) {
    static float memory[3][ROWS * COLUMNS], learned[COLUMNS], gradient[COLUMNS];
    static float wanted[COLUMNS] = {1, -2, 0.5f, 3};
    const bdl_view x = bdl_matrix(memory[0], BDL_FLOAT32, ROWS, COLUMNS);
    const bdl_view target = bdl_matrix(memory[1], BDL_FLOAT32, ROWS, COLUMNS);
    const bdl_view error = bdl_matrix(memory[2], BDL_FLOAT32, ROWS, COLUMNS);
    const bdl_view bias = bdl_vector(learned, BDL_FLOAT32, COLUMNS);
    const bdl_view grad_bias = bdl_vector(gradient, BDL_FLOAT32, COLUMNS);
    const bdl_view true_bias = bdl_vector(wanted, BDL_FLOAT32, COLUMNS);

    bdl_generator generator;
    check(bdl_seed(context, &generator, BDL_STREAM_FAST, 1));
    check(bdl_randn(context, &x, 0, 1, &generator));
    check(bdl_add_forward(context, &target, &x, &true_bias));

    for (int step = 0; step < STEPS; step++) {
        double squares;
        check(bdl_add_forward(context, &error, &x, &bias));
        check(bdl_sub(context, &error, &error, &target));
        check(bdl_dot(context, &squares, &error, &error));
        if (step % 5 == 0) printf("step %2d: loss %.3g\n", step, squares / (2 * ROWS));

        check(bdl_fill(context, &grad_bias, 0));
        check(bdl_add_backward(context, NULL, &grad_bias, &error, 1.0 / ROWS));
        check(bdl_add_scaled(context, &bias, -0.5, &grad_bias));
    }
    printf("bias: %.4f %.4f %.4f %.4f\n", learned[0], learned[1], learned[2], learned[3]);
}

int main(void) {
    pool team = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&workers[i], NULL, work, &team) != 0) return 1;

    if (!(context = bdl_context_new())) return 1;
    check(bdl_set_num_threads(context, THREADS));
    check(bdl_set_parallel_for(context, run_on_pool, &team));
    bdl_set_backoff(context, 0); /* use the pool even when the machine is busy */
    train();
    printf("loops on the pool: %d\n", team.loops);
    bdl_context_free(context);

    pthread_mutex_lock(&team.lock);
    team.closing = 1;
    pthread_cond_broadcast(&team.changed);
    pthread_mutex_unlock(&team.lock);
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i], NULL);
    return 0;
}
